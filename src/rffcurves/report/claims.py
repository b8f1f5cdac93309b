"""The paper's claims, measured on our own tables.

Each function in `CHECKS` takes one experiment's result and yields measures with their bounds.
shipped.yaml says which functions an experiment gets. A bound is never moved to suit a result.

Every experiment here has cos/sin features, so its phase transition is at N/n = 1/2. The intervals
allow for the randomness of the frequencies. They do not allow for that of the rows, because the
theory is computed on the same rows as the fits. A "power of n" in a quantity is the slope of its
logarithm against log n. Every gap is relative to the simulated mean.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import inf, nan

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rffcurves.base.arrays import Array
from rffcurves.base.grid import KERNEL_LIMIT, SIMULATION, THEORY
from rffcurves.report.intervals import (
    Interval,
    MeanCurve,
    UnmeasurableError,
    each_run,
    over_runs,
    predicted,
)
from rffcurves.store.results import Result

PAPER = "liao"
CLAIMS = {
    "agreement": "The theory matches simulation at the median point, and a fit's gap falls with n",
    "kernel_limit": "The kernel limit is far off, and its gap narrows as N/n grows",
    "order_of_delta": "The theory's δ changes order at 2N = n",
    "peak": "The test error peaks at 2N = n as λ → 0, and a large λ removes the peak",
    "interpolation": "With a tiny λ, the training error all but vanishes from 2N = n on",
    "spectral_norm": "The Gram matrix nears the kernel in each entry, but not in each direction",
    "resolvent": "Theorem 1's gap in tr Q/n falls if the columns grow with n, and else levels off",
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
    steps: str = ""
    """For a power of n, the powers between neighbouring sizes, which show whether it is steady."""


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
        gaps = _single_gaps(result, fits, np.tile(theory, (len(fits) // len(theory), 1)))
        measure = f"the gap of a single fit's {name.replace('_mse', ' MSE')}"
        yield _trend("agreement", measure, rows["n_train"], gaps, most=FALLS)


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
    measure = f"median gap of the kernel limit's train MSE at N/n = {ratios[0]:g}"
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
    measure = f"power of λ in the theory's test MSE as λ → 0, at N/n = {AT}"
    yield Check("peak", measure, power, most=-0.1)


def peak(result: Result) -> Iterator[Check]:
    """Check that real fits peak at the transition with a small λ, and not with a large one."""
    small, large = result.curves["penalty"].min(), result.curves["penalty"].max()
    ratios, errors = _along_ratio(result, small, "test_mse")
    if AT not in ratios or ratios.min() == AT:
        raise UnmeasurableError
    highest = errors.measure(lambda values: ratios[values.argmax(axis=-1)])
    yield Check("peak", f"N/n of the real fits' largest test MSE, λ = {small:g}", highest, AT, AT)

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

    The paper assumes that ‖K‖ is bounded, whereas on images it grows like n. So the matrix's error
    is taken relative to the kernel in every direction. By that measure, 1/2 is a large error.
    """
    rows = result.curves.sort_values("n_train")
    entry, relative = (
        over_runs(result, each_run(result, rows, name))
        for name in ("largest_entry", "relative_error")
    )
    claim, sizes = "spectral_norm", rows["n_train"]
    yield _trend(claim, "the largest entry of ΣΣᵀ/N − K", sizes, entry, most=FALLS)
    yield _trend(claim, "the relative spectral error", sizes, relative, least=STAYS)
    yield Check(
        claim, f"relative spectral error at n = {sizes.max()}", relative.measure(_last), 0.5
    )


def resolvent(result: Result) -> Iterator[Check]:
    """Check Theorem 1 on tr Q/n, within its assumption that the columns grow with n, and without.

    On the images the gap of one run falls while it is mostly noise, and then levels off at a bias.
    One power over all sizes would hide that, so their measure is the power at the last step.
    """
    rows = result.curves.sort_values("n_train")
    claim, sizes = "resolvent", rows["n_train"]

    def gaps(prefix: str) -> MeanCurve:
        traces = each_run(result, rows, f"{prefix}trace")
        return _single_gaps(result, traces, rows[f"{prefix}theory_trace"].to_numpy())

    measure = "the gap of a single run on"
    growing, fixed = gaps("growing_columns_"), gaps("fixed_columns_")
    yield _trend(claim, f"{measure} normal rows of n columns", sizes, growing, most=FALLS)
    yield _trend(
        claim,
        f"{measure} normal rows of {sizes.min()} columns",
        sizes,
        fixed,
        least=FALLS,
        last=True,
    )
    yield _trend(claim, f"{measure} the images", sizes, gaps(""), least=FALLS, last=True)

    mean = over_runs(result, each_run(result, rows, "trace")[:, -1:])
    theory, limit = (rows[f"{each}_trace"].to_numpy()[-1:] for each in (THEORY, KERNEL_LIMIT))
    measure = f"gap of the images' mean tr Q/n at n = {sizes.max()} from"
    yield Check(claim, f"{measure} Theorem 1", _gap(mean, theory), most=SMALL_GAP, unit="%")
    yield Check(claim, f"{measure} the kernel limit", _gap(mean, limit), LARGE_GAP, unit="%")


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


def _single_gaps(result: Result, runs: Array, predictions: Array) -> MeanCurve:
    """The root mean square of a single run's gap at each point, as a share of the runs' mean."""
    squares = over_runs(result, ((runs - predictions) / runs.mean(axis=0)) ** 2)
    roots = np.sqrt(squares.values)
    return MeanCurve(roots, squares.errors / (2 * roots))


def _trend(
    claim: str,
    words: str,
    sizes: pd.Series,
    curve: MeanCurve,
    *,
    least: float = -inf,
    most: float = inf,
    last: bool = False,
) -> Check:
    """Check the power of n in `curve`, over all sizes, or between the `last` two.

    Every n has the same grid, so one line through all the points has the mean of their slopes.
    """
    n, distinct = sizes.to_numpy(), np.unique(sizes)

    def power(values: Array, among: ArrayLike) -> Array:
        chosen = np.isin(n, among)
        return _power(n[chosen], values[..., chosen])

    span = distinct[-2:] if last else distinct
    measure = f"power of n in {words}, from n = {span[0]} to {span[-1]}"
    steps = ", ".join(f"{power(curve.values, pair):+.2f}" for pair in pairwise(distinct))
    estimate = curve.measure(lambda values: power(values, span))
    return Check(claim, measure, estimate, least, most, steps=f"({steps})".replace("-", "−"))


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
        *(peak, interpolation, spectral_norm, resolvent),
    )
}
