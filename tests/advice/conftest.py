import pytest


@pytest.fixture(scope="module", autouse=True)
def short_boosting():
    """At its full length, boosting would take most of the time of each call."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rffcurves.advice.rivals.ITERATIONS", (2, 6))
        yield
