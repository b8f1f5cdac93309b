"""A paper's points apply to a figure as the paper drew it, and to nothing else."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rffcurves.base.errors import InputError
from rffcurves.config.load import load_config
from runner import ROOT, SMALL

FIGURE = "fig04_double_descent"
SHIPPED = load_config().experiments


def overridden(*changes, name=FIGURE, **top):
    return load_config(*({"experiments": {name: each}} for each in changes), top).experiments[name]


def averaging(experiment):
    (setup,) = experiment.setups
    return setup.data.pool_size, setup.data_draws, setup.runs, setup.solver.rough


def test_the_error_curves_average_twenty_draws_or_more_from_whole_classes():
    liao = [e for e in SHIPPED.values() if e.published and e.published.points == "liao"]
    assert {setup.data.pool_size for each in liao for setup in each.setups} == {"all"}
    errors = [each for each in liao if "delta_cos" not in each.plot.y]
    assert len(errors) == 11 and min(each.setups[0].data_draws for each in errors) >= 20


@pytest.mark.parametrize(
    ("change", "draws", "runs"),
    [
        *(({"runs": 90}, 30, 90), ({"runs": 6}, 6, 6), ({"runs": 45}, 45, 45), ({"runs": 1}, 1, 1)),
        *(({"data_draws": 60}, 60, 60), ({"data_draws": 4}, 4, 32)),
        *(({"runs": 8, "data_draws": 2}, 2, 8), ({"n_train": 500, "pool_size": "all"}, 30, 30)),
        ({"plot": {"x": "penalty", "x_scale": "log", "y": "train_mse"}}, 30, 30),
        ({"check": False}, 30, 30),
    ],
)
@pytest.mark.slow
def test_averaging_and_plot_keep_the_points(change, draws, runs):
    experiment = overridden(change, seed=3)
    assert experiment.published == SHIPPED[FIGURE].published and not experiment.is_changed
    assert averaging(experiment) == ("all", draws, runs, True)


@pytest.mark.parametrize("change", [{"n_train": 300}, {"classes": [1, 7]}, {"gamma": 1}])
def test_another_measurement_keeps_the_averaging_and_has_no_points(change):
    config = load_config({"experiments": {FIGURE: change}})
    experiment = config.experiments[FIGURE]
    assert averaging(experiment) == ("all", 30, 30, True)
    assert experiment.is_changed and not experiment.published and FIGURE in config.unjudged


def test_a_change_reaches_the_figures_that_extend_it():
    config = load_config({"experiments": {FIGURE: {"classes": [1, 7], "runs": 60}}})
    assert config.experiments["fig10_fashion"].published  # It names its own classes.
    assert (
        not load_config({"experiments": {FIGURE: {"gamma": 1}}})
        .experiments["fig10_fashion"]
        .published
    )


def test_extends_inherits_the_averaging_and_not_the_points():
    mine = overridden({"extends": FIGURE}, name="mine")
    assert averaging(mine) == ("all", 30, 30, True) and not mine.published and not mine.is_changed


def test_null_removes_the_points():
    experiment = overridden({"published": None})
    assert averaging(experiment) == ("all", 30, 30, True) and not experiment.published


@pytest.mark.parametrize("keeps_key", [True, False])
def test_a_copy_of_the_config_changes_nothing_with_or_without_the_key(keeps_key):
    copy = yaml.safe_load((ROOT / "config.yaml").read_bytes())
    for definition in () if keeps_key else copy["experiments"].values():
        definition.pop("published", None)
    assert load_config(copy).experiments == SHIPPED
    copy["experiments"][FIGURE]["n_train"] = 300
    assert not load_config(copy).experiments[FIGURE].published


def test_full_accuracy_keeps_the_points():
    experiment = overridden({"accuracy": "full"})
    assert experiment.published and averaging(experiment) == ("all", 30, 30, False)


UNAVERAGED = {key: SMALL[key] for key in SMALL.keys() - {"runs", "data_draws"}}
FIXED = {"pool_size": 30, "test_split": "test", "test_pool_size": 20}


@pytest.mark.parametrize(
    ("change", "draws", "runs"),
    [
        *(({}, 30, 30), ({"runs": 10}, 10, 10), ({"runs": 120}, 30, 120)),
        *(({"data_draws": 3}, 3, 30), ({"sources": ["theory"], "runs": 4}, 30, 30)),
        *((FIXED, 3, 30), (FIXED | {"pool_size": 31}, 30, 30), (FIXED | {"n_test": 39}, 30, 30)),
        *((FIXED | {"label_noise": 0.1}, 30, 30), ({"extends": "louart_fig04"}, 1, 10)),
    ],
)
@pytest.mark.slow
def test_points_get_thirty_draws_unless_the_rows_are_fixed(change, draws, runs):
    mine = overridden(UNAVERAGED | change | {"published": "theirs.csv"}, name="mine")
    assert averaging(mine)[1:3] == (draws, runs)


@pytest.mark.parametrize(("rows", "draws"), [((60, 40), 3), ((61, 40), 30), ((60, 41), 30)])
def test_two_files_are_fixed_rows_if_both_are_used_whole(rows, draws):
    files = {"dataset": "a.csv", "test_dataset": "b.csv", "target": "y", "classes": None}
    layer = {"experiments": {"mine": UNAVERAGED | files | {"published": "theirs.csv"}}}
    (setup,) = load_config(layer, count_rows=lambda _: rows).experiments["mine"].setups
    assert setup.data_draws == draws


@given(st.integers(1, 200), st.integers(1, 20), st.integers(1, 5), st.booleans(), st.booleans())
@settings(max_examples=15, deadline=None, derandomize=True)
@pytest.mark.slow
def test_what_is_given_wins_and_the_other_is_fitted(value, draws, each, is_runs, extends):
    parent = UNAVERAGED | {"data_draws": draws, "runs": draws * each}
    key = "runs" if is_runs else "data_draws"
    child = {"mine": {"extends": "old", key: value}} if extends else {"old": {key: value}}
    config = load_config({"experiments": {"old": parent}}, {"experiments": child})
    (setup,) = config.experiments[next(iter(child))].setups
    assert getattr(setup, key) == value and setup.runs % setup.data_draws == 0
    if is_runs:
        assert setup.data_draws >= min(draws, value)
    else:
        assert 0 <= setup.runs - draws * each < value


def test_a_swept_value_wins_too_but_not_over_one_that_is_given_beside_it():
    swept = {"extends": FIGURE, "sweep": {"runs": [4, 60]}}
    config = load_config({"experiments": {"mine": swept}})
    found = [averaging(config.experiments[name])[1:3] for name in config.groups["mine"]]
    assert found == [(4, 4), (30, 60)]
    with pytest.raises(InputError, match="4 is not a multiple of data_draws"):
        load_config({"experiments": {"mine": swept | {"data_draws": 3}}})


def test_a_users_points_follow_the_same_rules():
    first = SMALL | {"published": "theirs.csv"}
    mine = overridden(first, {"runs": 8}, name="mine")
    assert mine.published.points == "theirs.csv"
    assert not overridden(first, {"n_train": 50}, name="mine").published


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"published": "absent.csv"}, "published: there is no file"),
        ({"published": {"where": {"figure": 1}}}, "published.points: is missing"),
        ({"published": {"points": "liao", "protocol": {"runs": 9}}}, "protocol: unknown key"),
        ({"published": "liao", "sweep": {"gamma": [1, 2]}}, "needs one figure"),
        ({"published": {"points": "liao", "ranks": "gamma"}}, "'gamma' is not swept"),
        ({"sweep": {"published": ["a.csv"]}}, "sweep.published: unknown key"),
    ],
)
def test_refusals(change, words):
    with pytest.raises(InputError, match=words):
        overridden(SMALL | change, name="mine", build=["mine"])
