"""The audit's intervals cover the truth as often as they say, and decide only from one side."""

import numpy as np
import pytest
from scipy import stats

from rffcurves.report.intervals import Interval, MeanCurve, Position, spread_of_mean


def test_one_point_gets_students_interval():
    draws = np.array([[1.30], [1.36], [1.27]])
    gap = MeanCurve.of(draws).median_gap(np.ones(1), np.ones(1))
    expected = stats.t.interval(0.9, 2, draws.mean() - 1, stats.sem(draws.ravel()))
    assert [gap.low, gap.high] == pytest.approx(expected, abs=0.005)


def test_only_the_spread_within_a_group_is_error():
    runs = np.tile([[1.0], [2.0], [3.0]], (4, 1))
    assert not MeanCurve.of(runs, groups=3).errors.any()
    assert MeanCurve.of(runs).errors.std() > 0.2


@pytest.mark.parametrize("count", [3, 30])
@pytest.mark.parametrize(("shared", "own"), [(0.05, 0), (0, 0.05), (0.03, 0.03)])
@pytest.mark.parametrize("gap", [0, 0.1])
@pytest.mark.slow
def test_each_end_of_a_median_gap_is_seldom_wrong(count, shared, own, gap):
    rng, truth, ones = np.random.default_rng(1), 1 + gap * np.linspace(-1, 2, 19), np.ones(19)
    wrong, true_gap = np.zeros(2), np.median(np.abs(truth - 1))
    for _ in range(80):
        noise = shared * rng.normal(size=(count, 1)) + own * rng.normal(size=(count, 19))
        found = MeanCurve.of(truth + noise).median_gap(ones, ones)
        wrong += found.low > true_gap + 1e-12, found.high < true_gap
    # At a gap of 0, noise of either sign raises the lower end, so it may be wrong 10% of the time.
    assert (wrong / 80 <= [0.075 if gap else 0.175, 0.075]).all()


@pytest.mark.parametrize(
    ("low", "high", "outcome"),
    [
        *((1, 2, Position.INSIDE), (1.5, 2.1, Position.ACROSS), (0, 3, Position.ACROSS)),
        *(
            (2.1, 3, Position.OUTSIDE),
            (0, 0.9, Position.OUTSIDE),
            (np.nan, np.nan, Position.ACROSS),
        ),
    ],
)
def test_an_interval_decides_only_from_one_side(low, high, outcome):
    assert Interval((low + high) / 2, low, high).against(1, 2) is outcome


@pytest.mark.parametrize(("spread", "count"), [(0.1, 30), (0.5, 5), (0.8, 100), (1.5, 1)])
def test_the_spread_of_a_mean_is_that_of_simulated_means(spread, count):
    means = np.random.default_rng(0).lognormal(0, spread, (4000, count)).mean(axis=1)
    assert spread_of_mean(np.array(spread), count) == pytest.approx(np.log(means).std(), rel=0.05)
