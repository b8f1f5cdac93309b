"""The paper's claims, measured on our own tables.

Each function in `CHECKS` takes one experiment's result and yields measures with their bounds.
shipped.yaml says which functions an experiment gets. A bound is never moved to suit a result.

Every experiment here has cos/sin features, so its phase transition is at N/n = 1/2. The intervals
allow for the randomness of the frequencies. They do not allow for that of the rows, because the
theory is computed on the same rows as the fits. A "power of n" in a quantity is the slope of its
logarithm against log n.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import inf, nan

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rffcurves.core.schema.quantities import KERNEL_LIMIT, SIMULATION, THEORY
from rffcurves.core.targets import Array
from rffcurves.report.audit.intervals import Interval, MeanCurve
from rffcurves.report.audit.spread import UnmeasurableError, each_run, over_runs, predicted
from rffcurves.store.results import Result

PAPER = "liao"
CLAIMS = {
    "agreement": "The theory matches simulation",
    "kernel_limit": "The kernel limit does not, and its gap closes as N/n grows",
    "order_of_delta": "δ changes order at 2N = n",
    "peak": "The test error peaks at 2N = n as λ → 0, and a large λ removes the peak",
    "interpolation": "The training error vanishes at 2N = n",
    "spectral_norm": "The Gram matrix does not converge in spectral norm",
}
BELOW, AT, ABOVE = 0.45, 0.5, 0.55
"""Values of N/n just below the transition, at it, and just above it."""
ERRORS = ("train_mse", "test_mse")

SMALL_GAP, LARGE_GAP = 5, 10
"""In percent. A gap of 5% hardly shows on the paper's plots, and one of 10% does."""
FALLS = -0.25
"""An error counts as vanishing if its power of n is at most this. An average of n independent terms
has the power −1/2, and an error that stays has 0, so the bound lies halfway."""
STAYS = -0.1
"""An error counts as staying if its power of n is at least this. It then loses at most a quarter
while n grows 16 times."""


@dataclass(frozen=True)
class Check:
    """One measure of a claim. It holds if its whole interval lies from `least` to `most`."""

    claim: str
    measure: str
    estimate: Interval
    least: float = -inf
    most: float = inf
    unit: str = ""
    largest: float = nan
    """For a median over points, the value at the worst of them."""


def agreement(result: Result) -> Iterator[Check]:
    """Check that the theory is close to the mean of the real fits.

    More runs narrow the interval, so they can only help a theory that is true.
    """
    rows, measure = _simulated(result), "median gap of the train and test MSE"
    if "n_train" in rows:
        rows = rows[rows["n_train"] == rows["n_train"].max()]
        measure += f" at n = {rows['n_train'].max()}"
    by_draw = np.hstack([predicted(result, rows, name, THEORY) for name in ERRORS])
    fits = over_runs(result, np.hstack([each_run(result, rows, name) for name in ERRORS]), by_draw)
    theory = by_draw.mean(axis=0)
    gap, largest = _gap(fits, theory), 100 * np.abs(theory / fits.values - 1).max()
    yield Check("agreement", measure, gap, most=SMALL_GAP, unit="%", largest=largest)


def vanishing_gap(result: Result) -> Iterator[Check]:
    """Check that the errors of a single fit tend to the theory's as n grows (Theorems 2 and 3).

    The gap of a single fit holds both the theory's bias and the fit's own noise, so more runs do
    not shrink it.
    """
    rows = _simulated(result)
    for name in ERRORS:
        fits, theory = each_run(result, rows, name), predicted(result, rows, name, THEORY)
        gaps = fits / np.tile(theory, (len(fits) // len(theory), 1)) - 1
        measure = f"power of n in the gap of a single fit's {name.replace('_mse', ' MSE')}"
        yield Check("agreement", measure, _fall(result, rows["n_train"], gaps), most=FALLS)


def kernel_limit(result: Result) -> Iterator[Check]:
    """Check that the kernel limit is far off at the smallest N/n, and closer at each larger one."""
    rows = _simulated(result)
    ratios = sorted(rows["ratio"].unique())
    fits, theory = each_run(result, rows, "train_mse"), predicted(result, rows, "train_mse", THEORY)
    curve = over_runs(result, fits, theory)
    limit = predicted(result, rows, "train_mse", KERNEL_LIMIT).mean(axis=0)
    at = {ratio: (rows["ratio"] == ratio).to_numpy() for ratio in ratios}
    first = at[ratios[0]]
    gap = _gap(over_runs(result, fits[:, first], theory[:, first]), limit[first])
    measure = f"median gap of the train MSE at N/n = {ratios[0]:g}"
    yield Check("kernel_limit", measure, gap, least=LARGE_GAP, unit="%")

    def change(before: float, after: float) -> Callable[[Array], Array]:
        def quotient(fits: Array) -> Array:
            gaps = np.abs(limit / fits - 1)
            first, second = (np.median(gaps[..., at[ratio]], axis=-1) for ratio in (before, after))
            return np.asarray(second / first)

        return quotient

    for before, after in pairwise(ratios):
        measure = f"that gap at N/n = {after:g} over the one at {before:g}"
        yield Check("kernel_limit", measure, curve.measure(change(before, after)), most=1)


def order_of_delta(result: Result) -> Iterator[Check]:
    """Check that as λ → 0, δ grows like 1/λ below the transition, and stays finite above it."""
    for ratio, order in ((BELOW, -1), (ABOVE, 0)):
        power = _power_of_penalty(result.curves, ratio, "delta_cos")
        measure = f"power of λ in δ_cos as λ → 0, at N/n = {ratio}"
        yield Check("order_of_delta", measure, power, order - 0.1, order + 0.1)


def divergence(result: Result) -> Iterator[Check]:
    """Check that at the transition, the theory's test error grows without bound as λ → 0."""
    power = _power_of_penalty(result.curves, AT, "test_mse")
    yield Check("peak", f"power of λ in the test MSE as λ → 0, at N/n = {AT}", power, most=-0.1)


def peak(result: Result) -> Iterator[Check]:
    """Check that real fits peak at the transition with a small λ, and not with a large one."""
    small, large = result.curves["penalty"].min(), result.curves["penalty"].max()
    ratios, errors = _along_ratio(result, small, "test_mse")
    if AT not in ratios or ratios.min() == AT:
        raise UnmeasurableError
    highest = errors.measure(lambda values: ratios[values.argmax(axis=-1)])
    yield Check("peak", f"N/n of the largest test MSE, λ = {small:g}", highest, AT, AT)

    def height(values: Array) -> Array:
        return np.asarray(values[..., ratios == AT].max(-1) / values[..., ratios < AT].min(-1))

    for penalty, least, most in ((small, 2, inf), (large, -inf, 1)):
        errors = _along_ratio(result, penalty, "test_mse")[1]
        measure = f"test MSE at N/n = {AT} over the least before it, λ = {penalty:g}"
        yield Check("peak", measure, errors.measure(height), least, most)


def interpolation(result: Result) -> Iterator[Check]:
    """Check that at a small λ, real fits have no training error from the transition on."""
    rows = _simulated(result)
    penalty = rows["penalty"].min()
    for ratio, least, most in ((BELOW, 1e-3, inf), (AT, -inf, 1e-3), (ABOVE, -inf, 1e-6)):
        row = rows[(rows["penalty"] == penalty) & (rows["ratio"] == ratio)]
        error = over_runs(result, each_run(result, row, "train_mse")).measure(_last)
        measure = f"train MSE at N/n = {ratio}, λ = {penalty:g}"
        yield Check("interpolation", measure, error, least, most)


def spectral_norm(result: Result) -> Iterator[Check]:
    """Check that ΣΣᵀ/N tends to the kernel K entry by entry, but not as a matrix.

    Also check that Theorem 1 predicts the trace of its resolvent Q, and the kernel limit does not.

    The paper assumes that ‖K‖ is bounded, whereas on images it grows like n. So the matrix's error
    is taken relative to the kernel in every direction. By that measure, 1/2 is a large error.
    """
    rows = result.curves.sort_values("n_train")
    sizes, last = rows["n_train"], f"at n = {rows['n_train'].max()}"

    def check(measure: str, estimate: Interval, least: float, most: float, unit: str = "") -> Check:
        return Check("spectral_norm", measure, estimate, least, most, unit)

    entry, relative = (
        over_runs(result, each_run(result, rows, name))
        for name in ("largest_entry", "relative_error")
    )
    entry_power, power = (each.measure(lambda y: _power(sizes, y)) for each in (entry, relative))
    yield check("power of n in the largest entry of ΣΣᵀ/N − K", entry_power, -inf, FALLS)
    yield check("power of n in the relative spectral error", power, STAYS, inf)
    yield check(f"relative spectral error {last}", relative.measure(_last), 0.5, inf)

    traces = each_run(result, rows, "trace")
    theory, limit = (rows[f"{source}_trace"].to_numpy() for source in (THEORY, KERNEL_LIMIT))
    fall, mean = _fall(result, sizes, traces / theory - 1), over_runs(result, traces[:, -1:])
    yield check("power of n in the gap of a single run's tr Q/n from Theorem 1", fall, -inf, FALLS)
    measure = f"gap of tr Q/n {last} from"
    yield check(f"{measure} Theorem 1", _gap(mean, theory[-1:]), -inf, SMALL_GAP, "%")
    yield check(f"{measure} the kernel limit", _gap(mean, limit[-1:]), LARGE_GAP, inf, "%")


def _simulated(result: Result) -> pd.DataFrame:
    """Return the simulation's rows, except at N = 0, where every source gives the same number."""
    curves = result.curves
    return curves[(curves["source"] == SIMULATION) & (curves["n_frequencies"] > 0)]


def _along_ratio(result: Result, penalty: float, name: str) -> tuple[Array, MeanCurve]:
    rows = _simulated(result)
    rows = rows[rows["penalty"] == penalty]
    return rows["ratio"].to_numpy(), over_runs(result, each_run(result, rows, name))


def _gap(simulated: MeanCurve, prediction: Array) -> Interval:
    """The median distance between the two, in percent of the simulated mean."""
    return simulated.median_gap(prediction, simulated.values).times(100)


def _fall(result: Result, sizes: pd.Series, gaps: Array) -> Interval:
    """The power of n in the root mean square of `gaps`, which has the shape (runs, points).

    Every n has the same grid, so one line through all the points has the mean of their slopes.
    """
    return over_runs(result, gaps**2).measure(lambda squares: _power(sizes, np.sqrt(squares)))


def _last(values: Array) -> Array:
    return values[..., -1]


def _power_of_penalty(curves: pd.DataFrame, ratio: float, name: str) -> Interval:
    """Return the power of λ in a column, between the two smallest positive penalties."""
    rows = curves[(curves["ratio"] == ratio) & (curves["penalty"] > 0)].nsmallest(2, "penalty")
    if len(rows) < 2:
        raise UnmeasurableError
    return Interval.without_noise(float(_power(rows["penalty"], rows[name].to_numpy())))


def _power(x: ArrayLike, y: Array) -> Array:
    """The slope of log y against log x, along the last axis."""
    return np.asarray(np.polyfit(np.log(x), np.log(y).T, 1)[0])


CHECKS: dict[str, Callable[[Result], Iterator[Check]]] = {
    check.__name__: check
    for check in (
        *(agreement, vanishing_gap, kernel_limit, order_of_delta, divergence),
        *(peak, interpolation, spectral_norm),
    )
}
