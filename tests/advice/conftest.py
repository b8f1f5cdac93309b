import pytest
from matplotlib.figure import Figure


@pytest.fixture(scope="module", autouse=True)
def less_work():
    """Few features and trees, and no map. tests/project/test_docs.py runs `advise` in full."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rffcurves.advice.rivals.ITERATIONS", (1, 3))
        patch.setattr("rffcurves.advice.advisor.MAX_COMPONENTS", 48)
        patch.setattr("rffcurves.advice.advisor.SHORT", 0)
        yield


@pytest.fixture
def one_fold(monkeypatch):
    """Hold out one part, as of a long table."""
    monkeypatch.setattr("rffcurves.estimators.trials.ENOUGH_ROWS", 1)


@pytest.fixture
def blank_diagram(monkeypatch):
    monkeypatch.setattr("rffcurves.advice.diagram.advice_diagram", lambda _: Figure((0.1, 0.1)))
