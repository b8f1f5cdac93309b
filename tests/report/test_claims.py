"""Every measure of every claim holds on made-up tables that obey it, and fails on others."""

import numpy as np
import pandas as pd
import pytest

from made_up import EXPERIMENTS, made_up, result_of
from rffcurves.report import claims
from rffcurves.report.findings import audit
from rffcurves.report.intervals import Position


def failing(result, check):
    """Return the positions of the measures that fail, where none may be undecided."""
    outcomes = [each.estimate.against(each.least, each.most) for each in check(result)]
    assert outcomes and Position.ACROSS not in outcomes
    return [at for at, outcome in enumerate(outcomes) if outcome is Position.OUTSIDE]


def noise(at, size):
    """A factor for each simulated run. The predictions differ between the data draws alone."""
    draw = 1 + 0.2 * (at.index % 3)
    if at.source != "simulation":
        return draw
    return draw * np.exp(size * np.random.default_rng([at.index, at.n]).normal())


def both(value):
    return {"train_mse": value, "test_mse": value}


def biased(bias, size, **changes):
    def columns(at):
        return both(noise(at, size) * (1 + bias * (at.source == "theory")))

    return made_up("fig08_fashion", columns, **changes)


@pytest.mark.parametrize(
    ("bias", "size", "verdict"),
    [(0.02, 0.02, "holds"), (0.08, 0.02, "fails"), (-0.08, 0.02, "fails"), (0, 0.3, "undecided")],
)
def test_agreement(bias, size, verdict):
    (row,) = audit([biased(bias, size)]).claims.itertuples()
    assert (row.verdict, row.holds) == (verdict, verdict == "holds")
    assert row.low <= row.value <= row.high


def test_one_run_to_a_draw_is_as_sharp_as_several():
    """The draws differ by 20%, which the theory shares, and which is no error of the gap."""
    one, ten = (next(claims.agreement(biased(0.02, 0.02, runs=30, data_draws=k))) for k in (30, 3))
    assert one.estimate.high == pytest.approx(ten.estimate.high, rel=0.15)


def test_a_single_run_measures_no_claim_and_still_gets_verdicts():
    findings = audit([biased(0, 0.01, runs=1)])
    assert findings.claims.empty and len(findings.replication) == 4


@pytest.mark.parametrize(("bias", "outcome"), [(0.03, Position.INSIDE), (0.09, Position.OUTSIDE)])
def test_more_runs_decide_agreement_and_few_cannot_pass_it(bias, outcome):
    checks = [next(claims.agreement(biased(bias, 0.1, runs=k, data_draws=3))) for k in (6, 600)]
    assert [c.estimate.against(c.least, c.most) for c in checks] == [Position.ACROSS, outcome]


@pytest.mark.parametrize(
    ("train_bias", "test_bias", "fails"), [(0, 0, []), (0.15, 0, [0]), (0, 0.15, [1])]
)
def test_a_gap_that_stays_is_not_vanishing(train_bias, test_bias, fails):
    def columns(at):
        value, off = noise(at, at.n**-0.5), at.source == "theory"
        return {
            "train_mse": value * (1 + off * train_bias),
            "test_mse": value * (1 + off * test_bias),
        }

    assert failing(made_up("theory_convergence", columns), claims.vanishing_gap) == fails


@pytest.mark.parametrize(
    ("gaps", "fails"),
    [
        ([0.5, 0.4, 0.3, 0.2], []),
        ([0.08, 0.06, 0.04, 0.02], [0]),
        ([0.2, 0.3, 0.4, 0.5], [1, 2, 3]),
        ([0.5, 0.3, 0.4, 0.2], [2]),
    ],
)
def test_kernel_limit(gaps, fails):
    def columns(at):
        return both(noise(at, 0.01) * (1 - np.c_[gaps] * (at.source == "kernel_limit")))

    assert failing(made_up("fig01_kernel_correction", columns), claims.kernel_limit) == fails


@pytest.mark.parametrize(
    ("below", "above", "peak", "delta_fails", "peak_fails"),
    [(-1, 0, -0.5, [], []), (-0.5, 0, 0, [0], [0]), (-1, -1, 0.5, [1], [0])],
)
def test_the_powers_of_the_penalty(below, above, peak, delta_fails, peak_fails):
    def columns(at):
        penalty = np.maximum(at.penalty, 1e-9)
        delta = penalty ** np.where(at.ratio < 0.5, below, above)
        return {"delta_cos": delta, "test_mse": penalty**peak}

    result = made_up("phase_transition", columns)
    assert failing(result, claims.order_of_delta) == delta_fails
    assert failing(result, claims.divergence) == peak_fails


@pytest.mark.parametrize(
    ("where", "small", "large", "fails"),
    [(0.5, 50, 0, []), (0.6, 50, 0, [0, 1]), (0.5, 1, 0, [1]), (0.5, 50, 0.5, [2])],
)
def test_peak(where, small, large, fails):
    def columns(at):
        bump = (at.ratio == where) * np.where(at.penalty < 1, small, large)
        return {"test_mse": noise(at, 0.01) * (1 + bump) / (1 + at.ratio)}

    assert failing(made_up("fig04_double_descent", columns), claims.peak) == fails


@pytest.mark.parametrize(
    ("errors", "fails"), [([1e-2, 1e-4, 1e-10], []), ([1e-4, 1e-2, 1e-5], [0, 1, 2])]
)
def test_interpolation(errors, fails):
    def columns(at):
        return both(noise(at, 0.1) * np.take(errors, np.sign(at.ratio - 0.5).astype(int) + 1))

    assert failing(made_up("fig04_double_descent", columns), claims.interpolation) == fails


def convergence(**change):
    """Each trace is 1, with a noise that falls like 1/n, and is predicted with a given bias."""
    given = {"entry_power": -0.4, "relative_power": 0, "relative": 3, "kernel_limit_trace": 0.5}
    given |= {"theory_trace": 0.99, "fixed_columns_theory_trace": 0.97}
    given |= {"growing_columns_theory_trace": 1} | change
    experiment = EXPERIMENTS["kernel_convergence"]
    sizes = experiment.setups[0].n_train
    runs = pd.MultiIndex.from_product([sizes, range(60)], names=["n_train", "run"]).to_frame(False)
    n, jitter = runs["n_train"] / sizes[-1], np.random.default_rng(0).normal(size=len(runs))
    traces = ("trace", "fixed_columns_trace", "growing_columns_trace")
    runs = runs.assign(
        data_draw=0,
        largest_entry=n ** given["entry_power"] * (1 + 0.05 * jitter),
        relative_error=given["relative"] * n ** given["relative_power"] * (1 + 0.05 * jitter),
        **dict.fromkeys(traces, 1 + 2 * jitter / runs["n_train"]),
    )
    curves = pd.DataFrame({"n_train": sizes, **given})
    return result_of(experiment, {"curves": curves, "runs": runs})


@pytest.mark.parametrize(
    ("change", "fails"),
    [
        ({}, []),
        ({"entry_power": 0}, [0]),
        ({"relative_power": -0.5}, [1]),
        ({"relative": 0.1}, [2]),
    ],
)
def test_spectral_norm(change, fails):
    assert failing(convergence(**change), claims.spectral_norm) == fails


@pytest.mark.parametrize(
    ("change", "fails"),
    [
        ({}, []),
        ({"growing_columns_theory_trace": 0.95}, [0]),
        ({"fixed_columns_theory_trace": 1}, [1]),
        ({"theory_trace": 1}, [2]),
        ({"theory_trace": 1.2}, [3]),
        ({"kernel_limit_trace": 0.97}, [4]),
    ],
)
def test_resolvent(change, fails):
    assert failing(convergence(**change), claims.resolvent) == fails


def test_a_power_comes_with_the_powers_between_neighbouring_sizes():
    """The gap on the images is √(0.01² + (2/n)²), which falls at first and then levels off."""
    check = list(claims.resolvent(convergence()))[2]
    steps = [float(step) for step in check.steps.strip("()").replace("−", "-").split(",")]
    exact = np.diff(np.log2(np.hypot(0.01, 2 / 2.0 ** np.arange(6, 11))))
    assert steps == pytest.approx(exact, abs=0.25) and steps[0] < -0.5 < -0.25 < steps[-1]
    assert check.estimate.value == pytest.approx(steps[-1], abs=0.005)
