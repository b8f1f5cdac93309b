"""What each release stored still opens, and its program still gives the same numbers.

docs/code.md says how to add a release.
"""

import json
import pickle
import runpy
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import InconsistentVersionWarning

from rffcurves import read_table
from rffcurves.core.schema.records import settings_of
from rffcurves.store.results import read_result
from runner import snakemake

RELEASES = sorted(Path(__file__).parent.glob("format-*"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def assert_kept(now, then, where=""):
    """All that a release gave is still there. More keys and columns may have been added."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert_kept(now[name], value, f"{where}/{name}")
    elif where.endswith("/plane"):
        assert set(then) <= set(now)
    elif np.asarray(then).dtype.kind == "f":
        np.testing.assert_allclose(now, then, rtol=1e-5, atol=1e-11, strict=True, err_msg=where)
    else:
        assert json.dumps(now) == json.dumps(then), where


@pytest.fixture
def program(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return runpy.run_path(release / "program.py")


@pytest.fixture
def frozen(release):
    return json.loads((release / "values.json").read_bytes())


CHOSEN = {"searched", "classifier", "advice", "command"}
"""What a search or `advise` chooses may move, if it does no worse on fresh rows."""


def assert_kept_but_for_choices(now, then):
    assert_kept(now, {name: value for name, value in then.items() if name not in CHOSEN})
    for name in CHOSEN & set(then):
        assert set(then[name]) <= set(now[name])
        assert_kept(
            now[name], {"settings": then[name]["settings"]} if "settings" in then[name] else {}
        )


def stored_objects(release):
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        return pickle.loads((release / "objects.pickle").read_bytes())


def test_its_functions_give_the_same_numbers(program, frozen):
    assert_kept_but_for_choices(program["values"](), frozen["values"])


def test_its_objects_are_made_the_same(program, frozen):
    assert_kept_but_for_choices(program["describe"](program["objects"]()), frozen["objects"])


def test_its_choices_do_no_worse_on_fresh_rows(release, program):
    made, stored, rng = program["objects"](), stored_objects(release), np.random.default_rng(7)
    # The flats' prices are this function of their columns, and noise.
    flats, rows = read_table(program["FILE"], "price", drop="district"), rng.normal(size=(2000, 12))
    prices = 300 + 40 * np.tanh(rows[:, :4].sum(axis=1) / 2)

    def scores(advice):
        """One draw of the features is luck, so take several."""
        models = (advice.pipeline().set_params(rbfsampler__random_state=at) for at in range(20))
        return np.array([model.fit(flats.X, flats.y).score(rows, prices) for model in models])

    gains = scores(made["advice"]) - scores(stored["advice"])
    assert gains.mean() >= -2 * gains.std() / np.sqrt(len(gains))

    # The program drew its rows first, and then the weights of its linear target.
    weights = np.random.default_rng(0).normal(size=(91, 40))[-1]
    rows = rng.normal(size=(2000, 40)) / np.sqrt(40)
    target = (rows - program["ROWS"].mean(axis=0)) @ weights
    labels = np.array(["low", "middle", "high"])[np.digitize(target, [-0.4, 0.4])]
    for name, truth in {"searched": target, "classifier": labels}.items():
        if name in stored:
            assert made[name].score(rows, truth) >= stored[name].score(rows, truth) - 1e-5


def test_its_pickles_open(release, program, frozen):
    stored = stored_objects(release)
    assert_kept(program["describe"](stored), frozen["objects"])
    for name in ("ridge", "phase_ridge"):
        stored[name].fit(program["ROWS"], program["TARGET"])
    assert_kept(program["describe"](stored), frozen["objects"])
    stored["advice"].save_diagram("advice.png")
    if "streamed_ridge" in stored:
        stored["streamed_ridge"].partial_fit(program["ROWS"], program["TARGET"] + 3)
        stored["classifier"].fit(program["ROWS"], program["LABELS"])


def test_its_results_open_whole(release):
    paths = sorted(release.glob("results/*/curves.csv"))
    assert paths
    for path in paths:
        result = read_result(path)
        for name in ("curves", "runs"):
            pd.testing.assert_frame_equal(result.tables[name], pd.read_csv(path.with_stem(name)))
        assert_kept(settings_of(result.setups[0]), result.provenance["settings"])


def test_its_config_gives_the_same_tables_in_its_own_folder(release, tmp_path):
    folder = shutil.copytree(release, tmp_path / "old")
    shutil.copy(folder / "config.yaml", folder / "mine.yaml")
    snakemake(folder)
    for path in release.glob("results/**/*.csv"):
        then, now = (pd.read_csv(root / path.relative_to(release)) for root in (release, folder))
        assert set(then) <= set(now) and len(then) == len(now), path
        pd.testing.assert_frame_equal(now[list(then)], then, rtol=1e-5, atol=1e-11, obj=str(path))
    for path in release.glob("results/*/provenance.json"):
        then, now = (
            json.loads((r / path.relative_to(release)).read_bytes()) for r in (release, folder)
        )
        assert set(then) <= set(now) and now["recipe"]
        assert_kept(now["settings"], then["settings"])
