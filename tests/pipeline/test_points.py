"""A user's file of published points: what it may look like, and what it is judged to say."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments import build, define, steps
from rffcurves.base.errors import InputError
from rffcurves.config.load import load_config
from rffcurves.pipeline.draw import draw
from rffcurves.pipeline.graph import Graph
from rffcurves.pipeline.points import matched_points
from rffcurves.report.findings import audit
from rffcurves.report.replication import point_outcomes
from runner import SMALL

HEADER = "n_frequencies,penalty,quantity,source,value\n"
CLEAN = HEADER + "10,0.01,test_mse,theory,0.5\n30,1e-7,train_mse,simulation,0.25\n"


@pytest.fixture
def match(tmp_path):
    def read(text, **changes):
        (tmp_path / "theirs.csv").write_text(text, "utf-8")
        experiment = define(SMALL | {"published": str(tmp_path / "theirs.csv")} | changes)
        return matched_points(experiment.published, experiment.members)

    return read


@pytest.mark.slow
def test_every_shipped_point_has_its_place():
    shipped = load_config()
    graph = Graph(shipped)
    assert not any(graph.points(n)["notes"] for n in shipped.experiments if "ranking" not in n)
    figure = shipped.experiments["fig01_kernel_correction"]
    assert len(matched_points(figure.published, figure.members)) == 287


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        "\ufeffFigure 3 of our paper\r\n\r\n" + CLEAN.upper().replace("\n", "\r\n\r\n"),
        CLEAN.replace(",", "\t").replace("test_mse", "Test MSE"),
        CLEAN.replace("n_frequencies", "ratio").replace("10,", "0.167,").replace("30,", "0.5,"),
    ],
)
@pytest.mark.slow
def test_a_file_as_people_save_it_gives_the_clean_ones_points(match, text):
    pd.testing.assert_frame_equal(*(match(each).drop(columns="line") for each in (text, CLEAN)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN + "\n11,1,test_mse,theory,1\n", "line 5: .*matches no setting.*11.*10 and 30"),
        (CLEAN + "10,0.0100,TEST_MSE,theory,0.7\n", "line 4: this is the point of line 2 again"),
        ("Title\n" + CLEAN.replace("penalty", "lambda"), "line 2: .*'lambda'.*'penalty'"),
        (CLEAN.replace("test_mse", "test_msee"), "line 2: quantity.*'test_mse'"),
        (CLEAN.replace("0.25", ""), "line 3: value is empty"),
        (CLEAN.replace("0.25", "high"), "(?i)line 3"),
        (CLEAN.replace("0.01", ""), "line 2: the cell of penalty is empty"),
        (CLEAN.replace("train_mse", "delta_cos"), "line 3: only theory gives delta_cos"),
        ("penalty,quantity,value\n1,test_mse,1\n", "line 1: there is no column 'source'"),
        (CLEAN.removeprefix(HEADER), "No line names a column 'quantity'"),
        ("n_train," + HEADER + "61,10,1,test_mse,theory,1\n", "line 2: .*n_train is 61"),
        ("redrawn," + HEADER + "maybe,10,1,test_mse,theory,1\n", "line 2: redrawn is 'maybe'"),
        ("drwas," + HEADER + "1,10,1,test_mse,theory,1\n", "line 1: .*Did you mean 'draws'"),
        (HEADER.replace("penalty,", "") + "10,test_mse,theory,1\n", "penalty varies.*that column"),
        (CLEAN.replace("0.01", "best"), "line 2: .*Add plot.best"),
        (CLEAN.replace("0.01", "0.0102"), "line 2: .*its penalty is 0.0102"),
        (CLEAN.replace("test_mse", "delta"), "line 2: .*delta_cos and delta_sin"),
        (CLEAN.replace("train_mse", "test_variance"), "line 3: .*three runs"),
        ("draws," + HEADER + "0,10,1,test_mse,theory,1\n", "line 2: draws counts"),
    ],
)
def test_a_mistake_is_named_with_its_line(match, text, words):
    with pytest.raises(InputError, match=words):
        match(text, plot={"x": "n_frequencies"})


@pytest.mark.parametrize("name", ["remarks", "notes", "comment", "page", "source_note", "std"])
@pytest.mark.slow
def test_a_column_of_remarks_is_skipped_with_a_note(match, name):
    found = match(CLEAN.replace("\n", ",see p. 3\n").replace("see p. 3", name, 1))
    pd.testing.assert_frame_equal(found, match(CLEAN))
    assert [repr(name) in note for note in found.attrs["notes"]] == [True]


@given(st.lists(st.floats(0.955, 1.045), min_size=3, max_size=3), st.booleans())
@pytest.mark.slow
def test_a_clicked_x_finds_its_setting(tmp_path_factory, errors, as_ratio):
    path, sizes = tmp_path_factory.mktemp("points") / "a.csv", np.array([10, 30, 90])
    x = {"ratio": sizes * errors / 60} if as_ratio else {"n_frequencies": sizes * errors}
    pd.DataFrame(x).assign(quantity="test_mse", source="theory", value=1).to_csv(path, index=False)
    mine = define(SMALL | {"published": str(path), "penalty": 1})
    found = matched_points(mine.published, mine.members)
    assert found["n_frequencies"].tolist() == [10, 30, 90]
    if abs(errors[2] - 1) > 0.01:
        assert "moved to our nearest setting" in found.attrs["notes"][0]


@pytest.mark.parametrize(("key", "x"), [("n_frequencies", 30.6), ("ratio", 0.51)])
def test_an_x_between_two_settings_is_refused_and_the_cure_cures(match, key, x):
    text, sizes = f"{key},quantity,source,value\n{x},test_mse,simulation,1\n", [10, 30, 32]
    with pytest.raises(InputError, match=f"give the experiment {key} {x}"):
        match(text, penalty=1, n_frequencies=sizes)
    values = [*(size / 60 if key == "ratio" else size for size in sizes), x]
    found = match(text, penalty=1, **{"n_frequencies": None, key: values})
    assert found["n_frequencies"].tolist() == [31]


@pytest.mark.parametrize("dense", [None, "penalty"])
@pytest.mark.slow
def test_points_along_the_best_penalty_are_judged_and_drawn(tmp_path, dense):
    keys = SMALL | {"plot": {"x": "n_frequencies", "y": "test_mse", "best": "penalty"}}
    keys |= {"runs": 12, "data_draws": 12, "dense": dense, "sources": ["theory"]}
    best = build(define(keys), tmp_path).tables["best"].query("source == 'theory'")
    points = best[["source", "n_frequencies"]].assign(quantity="test_mse", draws=100)
    points = points.assign(value=best["test_mse"] * [1, 3, 1])
    for each in (points, points.assign(penalty="Best")):
        each.to_csv(tmp_path / "theirs.csv", index=False)
        experiment = define(keys | {"published": str(tmp_path / "theirs.csv")})
        result = build(experiment, tmp_path)
        (row,) = audit([result]).replication.itertuples()
        assert (row.panel, row.failing) == ("penalty=best", "n_frequencies=30")
        assert row.median_deviation < 1e-9 and row.verdict == "not replicated"
    overlays = draw(experiment.plot, result, point_outcomes(result), [tmp_path / "mine.svg"])
    assert "fails" in overlays[0].read_text("utf-8")


@pytest.mark.slow
def test_a_clicked_sweep_with_an_infinite_peak_names_that_point(tmp_path):
    keys = SMALL | {"n_frequencies": 15, "penalty": 0, "runs": 6, "data_draws": 6}
    keys |= {"sweep": {"n_train": [10, 30, 90]}, "plot": {"x": "n_train"}}
    del keys["n_train"]
    lines = [f"{n},test_mse,theory,{v}\n" for n, v in ((10.2, 1), (30.9, 70), (88, 0.8))]
    (tmp_path / "theirs.csv").write_text("n_train,quantity,source,value\n" + "".join(lines))
    result = build(define(keys | {"published": str(tmp_path / "theirs.csv")}), tmp_path)
    (row,) = audit([result]).replication.itertuples()
    assert "n_train=30" in row.unchecked and row.verdict == "undecided"
    assert "line 3, from n_train 30.9 to 30" in result.provenance["notes_on_points"][0]


def test_swept_keys_place_a_point_and_split_the_series(match):
    swept = {"sweep": {"classes": [[3, 7], [1, 2]]}, "plot": {"lines": "classes"}, "penalty": 1}
    text = "classes," + HEADER + '3 v 7,10,1,test_mse,theory,1\n"[1, 2]",10,1,test_mse,theory,2\n'
    assert match(text, **swept)["panel"].tolist() == ["classes=3 7", "classes=1 2"]
    with pytest.raises(InputError, match="line 2: classes is swept"):
        match(HEADER + "10,1,test_mse,theory,1\n", **swept)


@given(st.integers(0, 24))
@pytest.mark.slow
def test_three_digits_of_a_setting_find_it(tmp_path_factory, at):
    path, penalties = tmp_path_factory.mktemp("points") / "a.csv", np.logspace(-4, 2, 25)
    path.write_text(f"{HEADER}10,{penalties[at]:.3g},test_mse,theory,1\n")
    mine = define(SMALL | {"published": str(path), "penalty": penalties.tolist()})
    found = matched_points(mine.published, mine.members)["penalty"]
    assert found.tolist() == pytest.approx([penalties[at]], rel=1e-9)


@pytest.mark.slow
def test_our_own_values_replicate_and_an_edit_of_them_reruns_only_the_tables(tmp_path):
    definition = SMALL | {"penalty": 1, "runs": 12, "data_draws": 12, "sources": ["theory"]}
    curves = build(define(definition), tmp_path).curves
    points = curves[["source", "n_frequencies"]].assign(quantity="test_mse", draws=10_000)
    experiment, seen = define(definition | {"published": str(tmp_path / "theirs.csv")}), []
    for factor, verdict in ((1, "replicated"), (2, "not replicated")):
        points.assign(value=factor * curves["test_mse"]).to_csv(
            tmp_path / "theirs.csv", index=False
        )
        (row,) = audit([build(experiment, tmp_path)]).replication.itertuples()
        assert (row.paper, row.points, row.verdict) == ("theirs", 3, verdict)
        assert row.median_deviation == pytest.approx(1 - 1 / factor, abs=1e-9)
        graph, jobs = steps(experiment)
        seen.append(([job.path for job in jobs], graph.table_order("mine")["recipe"]))
    assert seen[0][0] == seen[1][0] and seen[0][1] != seen[1][1]


@pytest.mark.slow
def test_louarts_theory_on_its_fixed_rows(tmp_path):
    """One activation of Figure 1. The rows are fixed, so the interval is a single point."""
    published = {"points": "louart", "where": {"figure": 1, "features": "relu", "source": "theory"}}
    keys = {"extends": "louart_fig01", "features": "relu", "sources": ["theory"], "dense": None}
    table = audit([build(define(keys | {"published": published}), tmp_path)]).replication
    assert table["points"].tolist() == [25, 25] and table["median_deviation"].max() < 2e-4
    assert (table["deviation_low"] == table["deviation_high"]).all()
