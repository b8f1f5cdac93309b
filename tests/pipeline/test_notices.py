import pytest

from rffcurves.config.load import load_config
from rffcurves.pipeline.graph import Graph
from rffcurves.pipeline.planning import notices
from rffcurves.report.shipped import SHIPPED
from runner import SMALL

BOTH = {"experiments": {"a": SMALL, "b": SMALL}}


def said(*layers):
    return list(notices(Graph(load_config(*layers)), layers, SHIPPED))


def test_an_experiment_that_build_forgets_is_named():
    (notice,) = said(BOTH | {"build": "a"})
    assert "b is defined but not listed" in notice


@pytest.mark.parametrize("later", [[], [{"seed": 1}]])
def test_a_choice_on_the_command_line_gets_no_warning(later):
    assert not said(BOTH, {"build": "a"}, *later)


@pytest.mark.parametrize("sizes", [[100, 10_000, 12_000], [12_000, 10_000, 100]])
def test_a_slow_sweep_gets_one_warning_whatever_its_order(sizes):
    swept = {"sweep": {"n_train": sizes}, "plot": {"x": "n_train"}, "classes": "all"}
    (notice,) = said({"build": "a", "experiments": {"a": SMALL | swept}})
    assert notice.startswith("a: The exact method") and "12,000 rows" in notice
