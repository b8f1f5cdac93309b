"""What each release stored still opens. After the upgrade steps of CHANGELOG.md, its program and
its config still give the same numbers.

docs/code.md says how to add a release.
"""

import ast
import json
import pickle
import pickletools
import shutil
import subprocess
import sys
import warnings
from math import ceil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import InconsistentVersionWarning

import rffcurves
from rffcurves.experiments.setups import settings_of
from rffcurves.store.results import read_result
from runner import snakemake

RELEASES = sorted(Path(__file__).parent.glob("format-*"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)

OLD_ARGUMENTS = {
    "RFFRidge": {"fit_intercept": False},
    "load_images": {"pool_size": 2048},
    **{name: {"check": False} for name in ("theory_curves", "theory_outputs", "gram_spectrum")},
    **{name: {"keep_case": False} for name in ("read_table", "MatchColumns")},
}
"""The upgrade steps of a program: what each call is given, unless it has that argument."""
RECHOSEN = {"advice", "command", "class_advice", "routes", "pipeline", "class_pipeline"}
"""`advise` has changed how it chooses on short tables, so its choices are scored on fresh rows."""


def upgraded_program(release):
    tree = ast.parse((release / "program.py").read_bytes())
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        given = {each.arg for each in call.keywords}
        for name, value in OLD_ARGUMENTS.get(getattr(call.func, "id", None), {}).items():
            if name not in given and "like" not in given:
                call.keywords.append(ast.keyword(name, ast.Constant(value)))
    names = {"__name__": "program", "__file__": str(release / "program.py")}
    exec(compile(ast.fix_missing_locations(tree), names["__file__"], "exec"), names)
    return names


def upgraded_config(release):
    config = yaml.safe_load((release / "config.yaml").read_bytes())
    for name, keys in config["experiments"].items():
        then = read_result(next(release.glob(f"results/{name}*/curves.csv"))).provenance["settings"]
        old = {"pool_size": 2048} if "classes" in then else {}
        if then["kind"] == "curves":
            old |= {"check": False}
            if "published" in keys or "extends" in keys:
                old |= {"accuracy": "full", "data_draws": 3}
        parent = config["experiments"].get(keys.get("extends"), {})
        if parent and "published" not in parent:
            continue  # It inherits the steps.
        if isinstance(keys.get("published"), dict):
            old |= keys["published"].pop("protocol", {})
            old["runs"] = ceil(old.get("runs", 30) / old["data_draws"]) * old["data_draws"]
        keys |= old | keys
    return config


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
    return upgraded_program(release)


def frozen(release, part, but=()):
    values = json.loads((release / "values.json").read_bytes())[part]
    return {name: value for name, value in values.items() if name not in but}


def stored_objects(release):
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        return pickle.loads((release / "objects.pickle").read_bytes())


@pytest.mark.slow
def test_its_functions_give_the_same_numbers(release, program):
    assert_kept(program["values"](), frozen(release, "values", but=RECHOSEN))


@pytest.mark.slow
def test_its_objects_give_the_same_numbers(release, program):
    made = program["objects"]()
    assert_kept(program["describe"](made), frozen(release, "objects", but=RECHOSEN))


@pytest.mark.slow
def test_its_advice_stays_within_the_tolerance_that_it_asks_for(release, program):
    made, stored = program["objects"](), stored_objects(release)
    now, then = (errors_on_fresh_flats(objects, program) for objects in (made, stored))
    assert now.mean() <= (1 + stored["advice"].tolerance) * then.mean()


@pytest.mark.slow
def test_its_advice_does_no_worse_on_fresh_rows(release, program, request):
    if release.name == "format-3":
        gap = "At its seed, the folds lead to 355 features, not 398, and R² 0.871, not 0.878."
        request.applymarker(pytest.mark.xfail(reason=gap, raises=AssertionError, strict=True))
    made, stored = program["objects"](), stored_objects(release)
    gains = errors_on_fresh_flats(stored, program) - errors_on_fresh_flats(made, program)
    assert gains.mean() >= -2 * gains.std() / np.sqrt(len(gains))


def errors_on_fresh_flats(objects, program):
    """One draw of the features is luck, so take several."""
    flats = rffcurves.read_table(program["FILE"], "price", drop="district")
    rows = np.random.default_rng(7).normal(size=(2000, 12))
    prices = 300 + 40 * np.tanh(rows[:, :4].sum(axis=1) / 2)  # The file's, without their noise.
    advice = objects["advice"]
    models = (advice.pipeline().set_params(rbfsampler__random_state=at) for at in range(20))
    return np.array([1 - model.fit(flats.X, flats.y).score(rows, prices) for model in models])


def test_its_pickles_open_whole_and_can_be_used(release, program):
    stored = stored_objects(release)
    assert_kept(program["describe"](stored), frozen(release, "objects"))
    for each in stored.values():
        if isinstance(each, BaseEstimator):
            assert repr(clone(each)) == repr(each)
    for name in ("ridge", "phase_ridge"):
        stored[name].fit(program["ROWS"], program["TARGET"])
    assert_kept(program["describe"](pickle.loads(pickle.dumps(stored))), frozen(release, "objects"))
    again = rffcurves.read_table(program["FILE"], "district", like=stored["table"])
    np.testing.assert_array_equal(again.X, stored["table"].X)


@pytest.mark.slow
@pytest.mark.parametrize("loader", ["pickle", "joblib"])
def test_its_pickles_open_in_a_process_that_has_imported_nothing(release, loader):
    code = f"import sys, {loader}; print(*{loader}.load(open(sys.argv[1], 'rb')))"
    words = [sys.executable, "-c", code, release / "objects.pickle"]
    assert subprocess.check_output(words, text=True).split() == list(stored_objects(release))


def test_its_objects_are_stored_again_under_public_names_alone(release, program):
    stored = stored_objects(release)
    # This protocol writes the module and the name of each class as one argument.
    operations = pickletools.genops(pickle.dumps(stored, protocol=3))
    named = {tuple(name.split()) for code, name, _ in operations if code.name == "GLOBAL"}
    ours = {(module, name) for module, name in named if module.startswith("rffcurves")}
    assert ("rffcurves", "Advice") in ours
    assert ours <= {("rffcurves", name) for name in rffcurves.__all__}
    joblib.dump(stored, "again.joblib")
    assert_kept(program["describe"](joblib.load("again.joblib")), frozen(release, "objects"))


def test_its_pickle_of_a_users_subclass_opens(release, program):
    class Mine(rffcurves.RFFRidge):
        pass

    class AsMine(pickle.Unpickler):
        def find_class(self, module, name):
            return Mine if name == "RFFRidge" else super().find_class(module, name)

    with warnings.catch_warnings(action="ignore"), (release / "objects.pickle").open("rb") as file:
        stored = AsMine(file).load()
    assert type(stored["ridge"]) is Mine
    assert_kept(program["describe"](stored), frozen(release, "objects"))


@pytest.mark.slow
def test_its_pickles_go_on_learning_and_draw_their_diagrams(release, program):
    stored, rows, target = stored_objects(release), program["ROWS"], program["TARGET"] + 3
    for name, each in stored.items():
        if isinstance(each, rffcurves.Advice):
            each.save_diagram(f"{name}.png")
            assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")
    if streamed := stored.get("streamed_ridge"):
        twice = clone(streamed).set_params(gamma=streamed.gamma_)
        twice.fit(np.vstack([rows, rows]), np.r_[target, target + 1])
        np.testing.assert_allclose(streamed.partial_fit(rows, target + 1).coef_, twice.coef_, 1e-6)


def test_its_results_open_whole(release):
    paths = sorted(release.glob("results/*/curves.csv"))
    assert paths
    for path in paths:
        result, then = read_result(path), json.loads(path.with_name("provenance.json").read_bytes())
        for table in path.parent.glob("*.csv"):
            as_written = pd.read_csv(table, dtype={"figure": str, "skip": str})
            pd.testing.assert_frame_equal(result.tables[table.stem], as_written)
        assert_same_settings(result, then)
        if published := then.get("published"):
            assert result.published.points == published["points"]
            assert result.published.series == published["series"]


def assert_same_settings(result, then):
    for setup, member in zip(result.setups, then.get("members", [{"settings": {}}]), strict=True):
        settings = then["settings"] | member["settings"]
        if settings.pop("rough", False):
            assert setup.solver.rough
        assert_kept(settings_of(setup), settings)


@pytest.mark.slow
def test_its_folder_is_taken_over_and_its_config_gives_the_same_tables(release, tmp_path):
    folder = shutil.copytree(release, tmp_path / "old")
    others = json.loads((release / "other_files.json").read_bytes())
    for name, text in others.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    (folder / "mine.yaml").write_text(yaml.safe_dump(upgraded_config(release), sort_keys=False))
    snakemake(folder)
    assert all((folder / name).stat().st_size for name in others if "/_" not in name)
    for path in release.glob("results/**/*.csv"):
        assert_same_table(
            *(pd.read_csv(r / path.relative_to(release)) for r in (folder, release)), path
        )
    for path in release.glob("results/*/provenance.json"):
        now = read_result(folder / path.relative_to(release).with_name("curves.csv"))
        assert now.provenance["version"] == rffcurves.__version__
        assert_same_settings(now, json.loads(path.read_bytes()))


REDEFINED = ("verdict", "deviation_low", "deviation_high", "published_as")
REDEFINED += ("theory_trace_gap", "kernel_limit_trace_gap")
"""The columns whose meaning CHANGELOG.md says has changed."""


def assert_same_table(now, then, path):
    """Each number is where it was. Columns may have been added, and empty cells filled."""
    kept = [name for name in then if name not in REDEFINED]
    assert set(then) <= set(now) and len(then) == len(now), path
    now = now[kept].where(then[kept].notna())
    close = {"rtol": 1e-5, "atol": 1e-11, "check_dtype": False, "obj": str(path)}
    pd.testing.assert_frame_equal(now, then[kept], **close)
