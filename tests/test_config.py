import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rffcurves.config.experiment import digest
from rffcurves.config.load import load_config
from rffcurves.core.errors import InputError
from rffcurves.report.audit.shipped import SHIPPED
from runner import ROOT

MINE = {"dataset": "mnist", "classes": [4, 9], "n_train": 500, "n_frequencies": [100, 250]}
MINE |= {"penalty": {"log10": [-4, 2], "points": 7}}


def load(**changes):
    return load_config({"build": ["mine"], "experiments": {"mine": MINE | changes}})


def settings(**changes):
    return load(**changes).experiments["mine"].settings


def test_five_keys_are_a_whole_experiment():
    assert settings() == {
        **MINE,
        "penalty": [1e-4, 1e-3, 0.01, 0.1, 1, 10, 100],
        **{"kind": "curves", "seed": 0, "sources": ["theory", "simulation", "kernel_limit"]},
        **{"n_test": 500, "squared_norm": 1, "pool_size": 2048, "split": "train"},
        **{"runs": 30, "data_draws": 3, "gamma": 0.5, "kernel": "gaussian", "features": "cos_sin"},
    }


def test_the_audit_knows_the_shipped_settings():
    """After a change to config.yaml, copy the new digest into audit/shipped.yaml."""
    config = load_config({})
    found = {name: digest(each.settings) for name, each in config.experiments.items()}
    assert found == {name: entry.digest for name, entry in SHIPPED.items()}
    assert not config.warnings


def test_the_default_run_needs_no_network():
    config = load_config({})
    with_images = [name for name in config.build if "classes" in config.experiments[name].settings]
    assert {config.image_source(name) for name in with_images} == {"extract"}
    assert load().image_source("mine") == "download"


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
    assert load_config({}, tmp_path / "config.yaml") == load_config({})


def test_an_override_replaces_an_axis_whole():
    changes = {"ratio": [0.1234, 2], "penalty": {"linear": [1, 2], "points": 2}}
    config = load_config({"experiments": {"fig01_kernel_correction": changes}})
    for name in ("fig01_kernel_correction", "audit_fig01_1v7"):
        assert config.experiments[name].settings["n_frequencies"] == [123, 2000]
        assert config.experiments[name].settings["penalty"] == [1, 2]


def test_the_theory_alone_keeps_a_fractional_size():
    assert settings(n_frequencies=None, ratio=0.001, sources=["theory"])["n_frequencies"] == [0.5]


def test_extends_and_sweep():
    sweep = {"classes": [[4, 9], [3, 8]], "n_train": [500, 1000]}
    pairs = {"extends": "fig04_double_descent", "sweep": sweep}
    config = load_config({"build": ["pairs"], "experiments": {"pairs": pairs}})
    assert config.build == [
        f"pairs_classes-{c}_n_train-{n}" for c in ("4-9", "3-8") for n in (500, 1000)
    ]
    last = config.experiments[config.build[-1]].settings
    assert (last["classes"], last["squared_norm"], last["n_frequencies"][-1]) == (
        [3, 8],
        1.568,
        5000,
    )


def test_an_experiment_that_is_left_out_gets_a_warning():
    (warning,) = load_config({"experiments": {"mine": MINE}}).warnings
    assert "mine is defined but not listed in build" in warning


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"penalti": 1}, "penalti: unknown key. Did you mean 'penalty'?"),
        ({"dataset": "mnsit"}, "dataset: 'mnsit' is unknown. Did you mean 'mnist'?"),
        ({"dataset": "gone.csv", "target": "y", "classes": None}, "dataset: there is no file"),
        ({"classes": [4, 10]}, "classes: 10 is not valid"),
        ({"classes": [4, 4]}, "classes: [4, 4] is not valid"),
        ({"classes": None}, "classes: is missing"),
        ({"n_train": 4000}, "n_train: n_train 4000 and n_test 4000 need 4000 images"),
        ({"n_train": [10, 20]}, "n_train: must be one number"),
        ({"pool_size": 9000}, "pool_size: is 9000"),
        ({"penalty": -1}, "penalty: -1 is not valid"),
        ({"penalty": []}, "penalty: [] is not valid"),
        ({"penalty": float("nan")}, "penalty: 'nan' is not valid"),
        ({"penalty": {"log10": [0.1, 100], "points": 3}}, "penalty: log10 takes exponents"),
        (
            {"penalty": {"log": [0, 1], "points": 3}},
            "penalty.log: unknown key. Did you mean 'log10'",
        ),
        ({"ratio": 1}, "n_frequencies: give either"),
        ({"runs": 10}, "runs: 10 is not a multiple of data_draws"),
        ({"sources": ["theroy"]}, "sources: 'theroy' is not valid. Did you mean 'theory'?"),
        ({"kernel": "laplacian", "sources": ["theory"]}, "sources: the theory holds for the Gauss"),
        ({"extends": "fig04"}, "extends: no experiment is called 'fig04'"),
        ({"extends": "mine"}, "extends: mine -> mine is a circle"),
        ({"sweep": {"gama": [1, 2]}}, "gama: unknown key. Did you mean 'gamma'?"),
        ({"plot": {"y": "test_mes"}}, "plot.y: 'test_mes' is unknown. Did you mean 'test_mse'?"),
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


@given(
    key=st.sampled_from([*MINE, "ratio", "runs", "plot", "sweep", "extends", "sources", "kind"]),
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
def test_any_value_is_taken_or_refused_by_name(key, value):
    try:
        assert load(**{key: value}).build
    except InputError as error:
        assert str(error).startswith("experiments")


def test_every_key_is_documented():
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_bytes())["$defs"]
    keys = schema["config"]["properties"] | schema["experiment"]["properties"]
    page = (ROOT / "docs/config.md").read_text("utf-8")
    assert not [key for key in keys | keys["plot"]["properties"] if f"`{key}`" not in page]
