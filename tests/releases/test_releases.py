"""What each release stored still opens, and its program still gives the same numbers.

docs/code.md says how to add a release.
"""

import json
import pickle
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rffcurves.core.setups import settings_of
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


def test_its_functions_give_the_same_numbers(program, frozen):
    assert_kept(program["values"](), frozen["values"])


def test_its_objects_are_made_the_same(program, frozen):
    assert_kept(program["describe"](program["objects"]()), frozen["objects"])


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_its_pickles_open(release, program, frozen):
    stored = pickle.loads((release / "objects.pickle").read_bytes())
    assert_kept(program["describe"](stored), frozen["objects"])
    for name in ("ridge", "phase_ridge"):
        stored[name].fit(program["ROWS"], program["TARGET"])
    assert_kept(program["describe"](stored), frozen["objects"])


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
