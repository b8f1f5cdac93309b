import pytest

from rffcurves.advice.rivals import ALPHAS


@pytest.fixture(scope="module", autouse=True)
def less_work():
    """Fewer alphas, real fits and trees. tests/project/test_docs.py runs `advise` in full."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rffcurves.advice.rivals.ITERATIONS", (1, 3))
        patch.setattr("rffcurves.advice.choice.FITS", 5)
        for module in ("limit", "by_theory"):
            patch.setattr(f"rffcurves.advice.{module}.ALPHAS", ALPHAS[::5])
        yield
