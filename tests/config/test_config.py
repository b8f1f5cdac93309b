import re
from dataclasses import dataclass
from typing import Annotated

import pytest
import yaml
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from reference import derived_files
from rffcurves.base.errors import InputError
from rffcurves.base.keys import Key, positive
from rffcurves.config.definitions import READERS
from rffcurves.config.load import load_config
from rffcurves.datasets.sources import Images
from rffcurves.experiments.setups import Curves, data_of, identity, settings_of, setup_from
from runner import ROOT

MINE = {"dataset": "mnist", "classes": [4, 9], "n_train": 500, "n_frequencies": [100, 250]}
MINE |= {"penalty": {"log10": [-4, 2], "points": 7}}


def load(**changes):
    return load_config({"build": ["mine"], "experiments": {"mine": MINE | changes}})


def settings(**changes):
    return settings_of(load(**changes).experiments["mine"].setups[0])


def test_five_keys_are_a_whole_experiment():
    assert settings() == {
        **MINE,
        "penalty": [1e-4, 1e-3, 0.01, 0.1, 1, 10, 100],
        **{"kind": "curves", "seed": 0, "sources": ["theory", "simulation", "kernel_limit"]},
        **{"n_test": 500, "squared_norm": 1, "pool_size": "all", "split": "train"},
        **{"accuracy": "full", "check": True},
        **{"runs": 30, "data_draws": 3, "gamma": 0.5, "kernel": "gaussian", "features": "cos_sin"},
        **{"method": "exact", "tolerance": 0.02, "test_scaling": "training"},
    }


def test_what_is_derived_from_the_declarations_is_up_to_date():
    """If this fails, run `make gallery`, or just `python docs/reference.py`."""
    assert [path.name for path, text in derived_files() if path.read_text("utf-8") != text] == []


def test_settings_give_their_setup_back():
    for experiment in load_config().experiments.values():
        assert [setup_from(settings_of(each)) for each in experiment.setups] == [*experiment.setups]


def test_only_a_real_change_changes_an_identity():
    @dataclass(frozen=True, kw_only=True)
    class Later(Curves):
        new_key: Annotated[float, Key(positive, "")] = 2

    def of(**changes):
        return identity(*load(**changes).experiments["mine"].setups)

    (setup,) = load().experiments["mine"].setups
    assert of() == of(squared_norm=1.0, gamma="5e-1", runs=30) == identity(Later(**vars(setup)))
    assert len({of(), of(gamma=0.4), of(runs=3), identity(Later(**vars(setup), new_key=3))}) == 4


def test_the_default_run_needs_no_network():
    config = load_config()
    used = {data_of(setup) for name in config.build for setup in config.experiments[name].setups}
    images = [(data, split) for data in used if isinstance(data, Images) for split in data.portions]
    assert {config.image_source(*pair) for pair in images} == {"extract"}


def test_numbers_as_text():
    as_text = {"n_train": "5e2", "classes": ["4", "9"], "n_frequencies": ["250", 100.0, "100"]}
    assert settings(**as_text, penalty={"log10": ["-4", "2"], "points": "7"}) == settings()
    assert settings(penalty=yaml.safe_load("1e-7"))["penalty"] == [1e-7]


@pytest.mark.parametrize("name", ["Fashion-MNIST", "fashion_mnist", "FashionMNIST"])
def test_spellings_of_a_dataset(name):
    assert settings(dataset=name)["dataset"] == "fashion-mnist"


def test_the_default_file_with_a_bom_and_crlf(tmp_path):
    text = (ROOT / "config.yaml").read_text("utf-8")
    (tmp_path / "config.yaml").write_text(text, "utf-8-sig", newline="\r\n")
    assert load_config(defaults=tmp_path / "config.yaml") == load_config({})


def test_an_override_replaces_an_axis_whole():
    changes = {"ratio": [0.1234, 2], "penalty": {"linear": [1, 2], "points": 2}}
    config = load_config({"experiments": {"fig01_kernel_correction": changes}})
    for name in ("fig01_kernel_correction", "audit_fig01_1v7"):
        grid = config.experiments[name].setups[0].grid
        assert (grid.n_frequencies, grid.penalty) == ((123, 2000), (1, 2))


def test_the_theory_alone_keeps_a_fractional_size():
    assert settings(n_frequencies=None, ratio=0.001, sources=["theory"])["n_frequencies"] == [0.5]


def test_extends_and_sweep():
    sweep = {"classes": [[4, 9], [3, 8]], "n_train": [500, 1000]}
    pairs = {"extends": "fig04_double_descent", "sweep": sweep}
    config = load_config({"build": ["pairs"], "experiments": {"pairs": pairs}})
    assert list(config.build) == [
        f"pairs_classes-{c}_n_train-{n}" for c in ("4-9", "3-8") for n in (500, 1000)
    ]
    last = settings_of(config.experiments[config.build[-1]].setups[0])
    assert (last["classes"], last["squared_norm"], last["n_frequencies"][-1]) == (
        [3, 8],
        1.568,
        5000,
    )


def test_a_sweep_is_one_experiment_if_the_plot_names_a_swept_key():
    sweep = {"n_train": {"log10": [1, 2], "points": 3}, "label_noise": [0.2, 0]}
    mine = load(sweep=sweep, plot={"x": "n_train", "lines": "label_noise"}).experiments["mine"]
    assert [member.swept for member in mine.members] == [{"n_train": n} for n in (10, 32, 100)]
    assert {(s.grid.label_noise, s.n_test, s.test_start) for s in mine.setups} == {
        ((0, 0.2), 100, 100)
    }
    assert set(mine.plot.panels) == {"n_frequencies", "penalty"}


def test_a_swept_axis_that_is_plotted_keeps_its_released_names():
    config = load(sweep={"penalty": ["1e-7", [0.5, 2]]}, plot={"x": "penalty"})
    assert config.build == ("mine_penalty-1e-07", "mine_penalty-0p5-2")


def test_swept_text_in_another_script_gets_a_name(tmp_path):
    (tmp_path / "a.csv").touch()
    own = {"dataset": str(tmp_path / "a.csv"), "classes": None}
    config = load(**own, sweep={"target": ["价格", "面积"]})
    assert [config.experiments[name].setups[0].data.target for name in config.build] == [
        "价格",
        "面积",
    ]


def test_the_pool_is_all_the_images():
    everything = {"classes": "all", "n_train": 60_000, "n_test": 10_000, "test_split": "test"}
    assert settings(**everything)["classes"] == list(range(10))


def test_a_dense_axis_crowds_at_the_transition_and_keeps_the_grid():
    (setup,) = load(n_frequencies=[0, 50, 2500], dense="ratio").experiments["mine"].setups
    sizes = setup.predicted_grid.n_frequencies
    assert {0, 50, 249, 250, 251, 2500} <= set(sizes) and (sizes[0], sizes[-1]) == (0, 2500)
    assert 100 < len(sizes) < 170 and setup.simulated_grid == setup.grid


@pytest.mark.parametrize(
    ("features", "dimension", "transition"),
    [("linear", 40, 40), ("linear", 900, 500), ("relu", 40, 500)],
)
def test_a_dense_axis_crowds_at_the_rank_of_linear_features(features, dimension, transition):
    keys = {"dataset": "gaussian", "classes": None, "dimension": dimension, "features": features}
    (setup,) = load(**keys, n_frequencies=[5, 2500], dense="ratio").experiments["mine"].setups
    near = [N for N in setup.predicted_grid.n_frequencies if abs(N / transition - 1) < 0.05]
    assert transition in near and len(near) > 20


def test_an_experiment_that_is_left_out_is_known():
    assert "mine" in load_config({"experiments": {"mine": MINE}}).left_out()
    assert "mine" not in load().left_out()


def test_every_mistake_is_named_at_once():
    wrong = {"a": MINE | {"lambda": 1, "gamma": -1}, "b": MINE | {"runs": 10, "data_draws": 3}}
    with pytest.raises(InputError) as error:
        load_config({"sede": 1, "experiments": wrong})
    assert [line.split(":")[0] for line in str(error.value).splitlines()] == [
        *("sede", "experiments.a.lambda", "experiments.a.gamma", "experiments.b.runs")
    ]


@pytest.mark.slow
def test_a_long_chain_of_extends():
    chain = {f"e{at}": {"extends": f"e{at + 1}"} for at in range(3000)} | {"e3000": MINE}
    assert load_config({"experiments": chain}).experiments["e0"].setups[0].n_train == 500
    with pytest.raises(InputError, match="is a circle"):
        load_config({"experiments": chain | {"e3000": {"extends": "e0"}}})


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"penalti": 1}, "penalti: unknown key. Did you mean 'penalty'?"),
        ({"dataset": "mnsit"}, "dataset: 'mnsit' is unknown. Did you mean 'mnist'?"),
        ({"dataset": "gone.csv", "target": "y", "classes": None}, "dataset: there is no file"),
        ({"classes": [4, 10]}, "classes: 10 is not valid"),
        ({"classes": [4, 4]}, "classes: [4, 4] is not valid"),
        ({"classes": None}, "classes: is missing"),
        ({"n_train": 4000, "pool_size": 2048}, "n_train: n_train 4000 and n_test 4000 need 8,000"),
        ({"n_train": 9000}, "n_train: n_train 9000 and n_test 9000 need 18,000 images"),
        ({"n_test": 3000, "test_split": "test"}, "n_test: is 3000, but the test split"),
        ({"lambda": 1}, "lambda: unknown key. Did you mean 'penalty'?"),
        ({"label_noise": 1.5}, "label_noise: is a share of the labels"),
        ({"divide_by": 255, "squared_norm": 2}, "divide_by: give either"),
        ({"simulate_up_to": 50}, "simulate_up_to: is under every N"),
        ({"kernel": "cauchy", "method": "iterative"}, "method: iterative is for the Gaussian"),
        ({"plot": {"x": "n_trian"}}, "plot.x: 'n_trian' is no axis or swept key"),
        ({"plot": {"x": "penalty", "best": "penalty"}}, "plot.best: needs several penalties"),
        ({"sweep": {"classes": [[1, 2], [3, 4]]}, "plot": {"x": "classes"}}, "plot.x: classes is"),
        ({"drop": [False]}, "drop: YAML read this as False. Put it in quotes"),
        ({"penalty": {"log10": [0, 1], "points": 10**5}, "runs": 999}, "runs: runs × grid points"),
        ({"n_train": [10, 20]}, "n_train: must be one number"),
        ({"pool_size": 9000}, "pool_size: is 9000"),
        ({"penalty": -1}, "penalty: -1 is not valid"),
        ({"penalty": []}, "penalty: [] is not valid"),
        ({"penalty": float("nan")}, "penalty: nan is not valid"),
        ({"penalty": {"log10": [0.1, 100], "points": 3}}, "penalty: log10 takes exponents"),
        (
            {"penalty": {"log": [0, 1], "points": 3}},
            "penalty.log: unknown key. Did you mean 'log10'",
        ),
        ({"ratio": 1}, "n_frequencies: give either"),
        ({"runs": 10, "data_draws": 3}, "runs: 10 is not a multiple of data_draws"),
        ({"sources": ["theroy"]}, "sources: 'theroy' is not valid. Did you mean 'theory'?"),
        ({"kernel": "laplacian", "sources": ["theory"]}, "sources: the theory holds for the Gauss"),
        ({"extends": "fig04"}, "extends: no experiment is called 'fig04'"),
        ({"extends": "mine"}, "extends: mine -> mine is a circle"),
        ({"sweep": {"gama": [1, 2]}}, "sweep.gama: unknown key. Did you mean 'gamma'?"),
        ({"plot": {"y": "test_mes"}}, "plot.y: 'test_mes' is not valid. Did you mean 'test_mse'?"),
        ({"plot": {"y": "kernel_rank"}}, "plot.y: kernel_rank needs an activation"),
        (
            {"features": "relu", "method": "iterative", "plot": {"y": "kernel_rank"}},
            "plot.y: kernel_rank needs an activation as features, and method: exact",
        ),
        ({"target": "y", "classes": [1, 2]}, "target: does not apply to an image set"),
    ],
)
def test_a_mistake_names_its_key(changes, words):
    with pytest.raises(InputError, match=re.escape(f"experiments.mine.{words}")):
        load(**changes)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"sede": 1}, "sede: unknown key. Did you mean 'seed'?"),
        ({"build": ["phase_diagramm"]}, "Did you mean 'phase_diagram'?"),
        ({"mirrors": {"mnist": ["file:///data"]}}, "mirrors.mnist"),
    ],
)
def test_a_mistake_at_the_top(overrides, words):
    with pytest.raises(InputError, match=re.escape(words)):
        load_config(overrides)


@pytest.mark.parametrize(
    "name",
    ["../up", "/root", "a/b", "..", "a b", "$(id)", "a;b", "<b>", "{x}", "-rf", "_work", "a\n", ""],
)
def test_a_name_is_only_a_name(name):
    with pytest.raises(InputError, match="cannot name an experiment"):
        load_config({"experiments": {name: MINE}})


@hypothesis_settings(max_examples=150)
@given(
    key=st.sampled_from([*READERS, "plot", "sweep"]),
    value=st.recursive(
        st.none() | st.booleans() | st.integers(-2, 9) | st.floats() | st.text(max_size=4),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(
                st.sampled_from(["log10", "points", "x", "n_train"]), inner, max_size=3
            )
        ),
        max_leaves=5,
    ),
)
@pytest.mark.slow
def test_any_value_is_taken_or_refused_by_name(key, value):
    try:
        assert load(**{key: value}).build
    except InputError as error:
        assert str(error).startswith("experiments")
