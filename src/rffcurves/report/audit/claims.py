"""The paper's claims, measured on our own tables. shipped.yaml says which experiment serves which.

Every experiment here has cos/sin features, so its transition is at N/n = 1/2.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rffcurves.core.quantities import GRID

CLAIMS = {
    "agreement": "The theory matches simulation",
    "kernel_limit": "The kernel limit does not, and its gap closes as N/n grows",
    "order_of_delta": "δ changes order at 2N = n",
    "peak": "The test error peaks at 2N = n as λ → 0, and a large λ removes the peak",
    "interpolation": "The training error vanishes at 2N = n",
    "spectral_norm": "The Gram matrix does not converge in spectral norm",
}
BELOW, AT, ABOVE = 0.45, 0.5, 0.55


@dataclass(frozen=True)
class Check:
    """A claim stands if each of its values lies within its bounds."""

    claim: str
    measure: str
    value: float
    low: float = -inf
    high: float = inf
    unit: str = ""


def agreement(curves: pd.DataFrame) -> Iterator[Check]:
    percent, errors = _gaps(curves, "theory", "train_mse", "test_mse")
    for gaps, high, unit in ((percent, 5, "%"), (errors, 2, "s.e.")):
        measure = f"median gap, where the largest is {gaps.max():.3g} {unit}".replace(" %", "%")
        yield Check("agreement", measure, np.median(gaps), high=high, unit=unit)


def kernel_limit(curves: pd.DataFrame) -> Iterator[Check]:
    by_ratio = {
        rows["ratio"].iloc[0]: [
            np.median(gaps) for gaps in _gaps(rows, "kernel_limit", "train_mse")
        ]
        for _, rows in curves.groupby("ratio")
    }
    (ratio, (percent, errors)), *others = by_ratio.items()
    measure = f"median gap of the train MSE at N/n = {ratio:g}"
    yield Check("kernel_limit", measure, percent, low=10, unit="%")
    yield Check("kernel_limit", measure, errors, low=3, unit="s.e.")
    for ratio, (smaller, _) in others:
        yield Check("kernel_limit", f"the same at N/n = {ratio:g}", smaller, high=percent, unit="%")
        percent = smaller


def order_of_delta(curves: pd.DataFrame) -> Iterator[Check]:
    for ratio, order in ((BELOW, -1), (ABOVE, 0)):
        power = _power_of_penalty(curves, ratio, "delta_cos")
        measure = f"power of λ in δ_cos as λ → 0, at N/n = {ratio}"
        yield Check("order_of_delta", measure, power, order - 0.1, order + 0.1)


def divergence(curves: pd.DataFrame) -> Iterator[Check]:
    power = _power_of_penalty(curves, AT, "test_mse")
    yield Check("peak", f"power of λ in the test MSE as λ → 0, at N/n = {AT}", power, high=-0.1)


def peak(curves: pd.DataFrame) -> Iterator[Check]:
    small, large = curves["penalty"].min(), curves["penalty"].max()
    errors = _simulated(curves, small, "test_mse")
    highest = errors.index.to_numpy()[errors.argmax()]
    yield Check("peak", f"N/n of the largest test MSE, λ = {small:g}", highest, AT, AT)
    for penalty, low, high in ((small, 2, inf), (large, -inf, 1)):
        errors = _simulated(curves, penalty, "test_mse")
        measure = f"test MSE at N/n = {AT} over the least before it, λ = {penalty:g}"
        yield Check("peak", measure, errors[AT] / errors[errors.index < AT].min(), low, high)


def interpolation(curves: pd.DataFrame) -> Iterator[Check]:
    penalty = curves["penalty"].min()
    errors = _simulated(curves, penalty, "train_mse")
    for ratio, low, high in ((BELOW, 1e-3, inf), (AT, -inf, 1e-3), (ABOVE, -inf, 1e-6)):
        measure = f"train MSE at N/n = {ratio}, λ = {penalty:g}"
        yield Check("interpolation", measure, errors[ratio], low, high)


def spectral_norm(curves: pd.DataFrame) -> Iterator[Check]:
    for name, low, high in (("largest_entry", -inf, -0.25), ("spectral_norm", 0, inf)):
        measure = f"power of n in the {name.replace('_', ' ')} of ΣΣᵀ/N − K"
        yield Check("spectral_norm", measure, _power(curves["n_train"], curves[name]), low, high)
    last = curves.iloc[-1]
    measure = f"error of the mean resolvent at n = {last['n_train']:g}, Theorem 1 over kernel limit"
    yield Check(
        "spectral_norm", measure, last["theory_error"] / last["kernel_limit_error"], high=0.5
    )


def _gaps(curves: pd.DataFrame, source: str, *names: str) -> tuple[pd.Series, pd.Series]:
    """Return the distances from simulation, in percent of it and in its standard errors."""
    curves = curves[curves["n_frequencies"] > 0].set_index(list(GRID))  # N = 0 is trivially exact.
    simulated, predicted = (curves[curves["source"] == s] for s in ("simulation", source))
    gaps = {name: (predicted[name] - simulated[name]).abs() for name in names}
    percent = pd.concat(100 * gap / simulated[name] for name, gap in gaps.items())
    return percent, pd.concat(gap / simulated[f"{name}_sem"] for name, gap in gaps.items())


def _simulated(curves: pd.DataFrame, penalty: float, name: str) -> pd.Series:
    rows = curves[(curves["source"] == "simulation") & (curves["penalty"] == penalty)]
    return rows.set_index("ratio")[name]


def _power_of_penalty(curves: pd.DataFrame, ratio: float, name: str) -> float:
    rows = curves[(curves["ratio"] == ratio) & (curves["penalty"] > 0)].nsmallest(2, "penalty")
    return _power(rows["penalty"], rows[name])


def _power(x: ArrayLike, y: ArrayLike) -> float:
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])


CHECKS: dict[str, Callable[[pd.DataFrame], Iterator[Check]]] = {
    check.__name__: check
    for check in (
        *(agreement, kernel_limit, order_of_delta, divergence),
        *(peak, interpolation, spectral_norm),
    )
}
