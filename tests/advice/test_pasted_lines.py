"""The lines to paste are run, and their model is given the user's file as pandas reads it."""

import numpy as np
import pandas as pd
import pytest

from advised import pasted
from rffcurves import AccuracyWarning, InputError, advise

pytestmark = pytest.mark.usefixtures("one_fold")

rng = np.random.default_rng(0)
kind, area, age = (
    rng.integers(3, size=60),
    rng.integers(900, 3000, 60),
    rng.normal(size=60).round(2),
)
TABLE = pd.DataFrame(
    {
        "area": area,
        "rent": (area / 500 + age + 2 * kind).round(2),
        "age": age,
        "kind": np.array(["Flat", "House", "Loft"])[kind],
    }
)
QUICK = {"gamma": 0.1, "tolerance": 0.5}
SOME = np.arange(60) % 20 == 0


def csv(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


FILES = {
    "plain": (csv(TABLE.drop(columns="kind")), {}),
    "spaces": (csv(TABLE).replace(",", ", "), {}),
    "letter case": (
        csv(TABLE.assign(kind=TABLE["kind"].mask(SOME, TABLE["kind"].str.upper()))),
        {},
    ),
    "money": (csv(TABLE.assign(area=[f"${value:,}.00" for value in area])), {}),
    "gaps": (csv(TABLE.astype(object).mask(np.outer(SOME, [1, 0, 0, 1]) > 0, "?")), {}),
    "empty cells": (csv(TABLE.mask(np.outer(SOME, [1, 0, 0, 1]) > 0)), {}),
    "truth values": (csv(TABLE.assign(lift=np.where(SOME, None, kind > 0))), {}),
    "codes": (csv(TABLE.assign(kind=np.array(["01001", "02134", "10115"])[kind])), {}),
    "the label None": (csv(TABLE.replace("Loft", "None")), {}),
    "decimal commas": (csv(TABLE, sep=";", decimal=","), {"sep": ";"}),
    "an index": (TABLE.to_csv(), {}),
    "no header": (csv(TABLE, header=False), {"header": None}),
}


@pytest.mark.parametrize("name", FILES)
def test_the_model_reads_the_file_as_pandas_gives_it_in_any_order(name, tmp_path):
    (text, options), path = FILES[name], tmp_path / "flats.csv"
    path.write_text(text)
    advice = advise(path, target="2" if "header" in options else "rent", **QUICK)
    assert advice.recommended_code.endswith("predictions = model.predict(new_rows)")
    run, rows = pasted(advice.code), pd.read_csv(path, **options)
    expected = advice.pipeline().fit(run["inputs"], run["targets"]).predict(run["inputs"])
    np.testing.assert_allclose(run["predictions"], expected)
    np.testing.assert_allclose(run["model"].predict(rows.iloc[:, ::-1]), expected)
    for at in (0, 1):
        np.testing.assert_allclose(run["model"].predict(rows[at : at + 1]), expected[at])


def test_rows_that_do_not_match_are_not_predicted_in_silence(tmp_path):
    (tmp_path / "flats.csv").write_text(csv(TABLE))
    model = pasted(advise(tmp_path / "flats.csv", target="rent", **QUICK).code)["model"]
    with pytest.raises(InputError, match="needs the columns 'age'"):
        model.predict(TABLE.drop(columns="age"))
    with pytest.raises(InputError, match=r"'old' .* is not a number"):
        model.predict(TABLE.assign(age="old"))
    with pytest.warns(AccuracyWarning, match="lack 'Tent' in column 'kind'"):
        model.predict(TABLE.assign(kind="Tent"))


def test_the_pipeline_of_a_file_of_numbers_takes_arrays_too(tmp_path):
    (tmp_path / "flats.csv").write_text(FILES["plain"][0])
    advice = advise(tmp_path / "flats.csv", target="rent", **QUICK)
    run = pasted(advice.code)
    for model in (run["model"], advice.pipeline().fit(run["table"].X, run["table"].y)):
        np.testing.assert_allclose(model.predict(run["table"].X), run["predictions"])


@pytest.mark.parametrize("columns", [["area", "age"], ["area", "kind", "age"]])
def test_a_frames_new_rows_may_have_any_order(columns):
    code = advise(TABLE[columns], TABLE["rent"], **QUICK).code
    expected = pasted(code, TABLE[columns], TABLE["rent"])["predictions"]
    code = code.replace("new_rows = X", "new_rows = X.iloc[:, ::-1].assign(other=1)")
    np.testing.assert_allclose(pasted(code, TABLE[columns], TABLE["rent"])["predictions"], expected)


class OtherFrame:
    """What `advise` uses of a polars frame."""

    columns = ("area", "kind", "age")

    def __getitem__(self, name):
        return TABLE[name]

    def to_numpy(self):
        return TABLE[[*self.columns]].to_numpy()


def test_a_frame_of_another_library_keeps_its_names():
    frames = OtherFrame(), TABLE[[*OtherFrame.columns]]
    found, expected = (advise(X, TABLE["rent"], **QUICK) for X in frames)
    assert (found.notes, found.comparison) == (expected.notes, expected.comparison)
    runs = [
        pasted(a.code, X, TABLE["rent"]) for a, X in zip((found, expected), frames, strict=True)
    ]
    assert np.array_equal(runs[0]["predictions"], runs[1]["predictions"])
