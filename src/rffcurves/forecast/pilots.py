"""Measuring the four curves on a pilot of m rows, and putting several pilots together.

A ridge t on the pilot's kernel matrix G acts as some g does on the population. The left-out
residuals at t then give A and B at that g, so no eigenvalue of the population is ever estimated.
"""

from dataclasses import dataclass
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from rffcurves.base.arrays import Array
from rffcurves.base.errors import InputError, require_bytes
from rffcurves.base.grid import ridge_of
from rffcurves.base.linalg import eigendecompose
from rffcurves.forecast.check import check_forecast
from rffcurves.forecast.cost import FIRST_ROWS, MOST_ROWS, REACH, pilot_bytes, require_rows
from rffcurves.forecast.formulas import FAR_OUT, FourCurves, Points, factors
from rffcurves.forecast.sample import Sample, left_out_sums
from rffcurves.maps.model import Columns, stack
from rffcurves.theory.check import Gaps
from rffcurves.theory.problem import rounding_level

STEP = 0.35
"""The step in log t."""


class Pilot(NamedTuple):
    rows: int
    columns: Columns
    """Those of `FourCurves.errors`, and these, all as copies × points:

    - `pilot_se` is the standard error of `test_mse` over the pilot's rows.
    - `real_ratio`, `real_ratio_se` and `gap` come from the check. Without it they are 1, 0 and 0.
    - `rows_needed` is 0 within reach, and infinite where rounding hides the answer.
    """


def pilot_order(groups: Array, rng: np.random.Generator) -> Array:
    """Return one row of each group of copies, which would predict each other, in a random order."""
    order = rng.permutation(len(groups))
    return np.asarray(order[np.sort(np.unique(groups[order], return_index=True)[1])])


def run_pilot(
    sample: Sample,
    order: Array,
    points: Points,
    rng: np.random.Generator,
    *,
    rows: int | None = None,
    check: bool = True,
    memory: float = inf,
) -> Pilot:
    """Forecast from the first `rows` of `order`, within `memory` bytes.

    By default the pilot doubles while that brings points in reach.
    """
    require_rows(len(order), rows)
    most = rows or min(MOST_ROWS, len(order))
    size = rows or min(FIRST_ROWS, most)
    while True:
        needed = pilot_bytes(size, sample.Y[0].size, len(sample.Y[0]), len(points.n))
        require_bytes(needed, memory, f"A pilot of {size:,} rows", "Lower pilot_rows.")
        measured = _Measured.on(sample.take(order[:size]))
        columns = measured.forecast(points)
        wanted_rows = columns["rows_needed"]
        within = wanted_rows[wanted_rows <= min(most, sample.inputs.width)].max(initial=0)
        if not within or size == most:
            break
        del measured  # The next pilot needs its memory.
        size = min(size * 2 ** max(ceil(np.log2(within / size)), 1), most)

    columns = unchecked(columns)
    if check and (reached := columns["rows_needed"][0] == 0).any():
        inside = Points(*(axis[reached] for axis in points))
        found = check_forecast(
            measured.sample, measured.K, measured.root, measured.curves, inside, rng
        )
        for name, values in found.items():
            columns[name][:, reached] = values
    return Pilot(size, columns)


def unchecked(columns: Columns) -> Columns:
    """Add any of a `Pilot`'s columns that these lack, with the values that raise no doubt."""
    blank = {"pilot_se": 0, "real_ratio": 1, "real_ratio_se": 0, "gap": 0, "rows_needed": 0}
    return {name: np.full_like(columns["test_mse"], v) for name, v in blank.items()} | columns


def average(pilots: list[Columns]) -> tuple[Columns, Gaps]:
    """Average each point over the pilots that reach it. The columns may have any one shape.

    Return the errors with `test_mse_uncertainty` and `rows_needed`. The gaps, which decide on a
    refusal, are those of the points in reach, flattened.
    """
    columns = stack(pilots)
    needed = columns.pop("rows_needed")
    count = np.sum(needed == 0, axis=0)
    divisor = np.where(count, count, np.nan)

    def mean(values: Array) -> Array:
        return np.asarray(np.sum(values, axis=0, where=needed == 0) / divisor)

    error, noise = (
        np.sqrt(mean(columns.pop(name) ** 2) / divisor) for name in ("pilot_se", "real_ratio_se")
    )
    found = {name: mean(values) for name, values in columns.items()}
    ratio, mse = found.pop("real_ratio"), found["test_mse"]
    with np.errstate(invalid="ignore"):  # An infinite mean has no spread.
        squares = mean((columns["test_mse"] - mse) ** 2)
    # Pilots differ by more than their rows say if the tails are heavy, or each has its own teacher.
    error = np.fmax(error, np.sqrt(squares / np.maximum(count - 1, 1)))
    gap = found.pop("gap") * np.where(mse == inf, 0, mse)
    found["test_mse_uncertainty"] = np.hypot(error, gap)
    found["rows_needed"] = needed.min(axis=0)
    return found, Gaps(np.ones(np.count_nonzero(count)), ratio[count > 0], noise[count > 0])


@dataclass(frozen=True)
class _Measured:
    sample: Sample
    K: Array
    root: Array
    """K is root·rootᵀ, less its rounding."""
    curves: FourCurves
    covariance: Array
    """That of A, B and the shift to clean labels, over pilots: 3 × 3 × copies × values of g."""
    is_full: bool
    """Whether the curves end at the pilot's reach, and not where rounding begins."""

    @classmethod
    def on(cls, sample: Sample) -> "_Measured":
        K, W = sample.inputs.kernel(), sample.inputs.width
        m = len(K)
        # Subnormal numbers would slow the decomposition many times over.
        values, vectors = eigendecompose(np.where(np.abs(K) < 1e-200, 0, K))
        rounding = rounding_level(values)
        if values[-1] <= 0:
            raise InputError("The kernel or the features are 0 on every row, so no fit can learn.")
        first = np.searchsorted(values, rounding)
        values, root = values[first:], vectors[:, first:]
        root *= np.sqrt(values)

        t, is_full = _ridges(values, 100 * rounding, m, W)
        z, p, slope = _freedom(values, t, m, W)
        u, v, p = 1 - z / W, 1 - z / m, p / slope
        s, h = factors(u, v, p, Points.of(np.array(m), np.array(W), t))
        # Each row gives its own estimate of A, of B and of the shift.
        parts = left_out_sums(root, values, sample.Y, sample.clean, t)
        parts[2] -= parts[1]
        parts[1] = parts[0] - (parts[0] - parts[1] / h) / s
        A, B, shift = means = parts.mean(axis=1)
        parts -= means[:, None]
        covariance = np.einsum("arct,brct->abct", parts, parts) / (m * (m - 1))
        has_ended = not is_full and len(values) - z[0] < 0.01
        rank = len(values) if has_ended else inf
        curves = FourCurves(np.log(t / (m * u * v)), z, p, A, B, rank, shift)
        return cls(sample, K, root, curves, covariance, is_full)

    def forecast(self, points: Points) -> Columns:
        columns = self.curves.errors(points)
        mse, z = columns["test_mse"], columns["degrees_of_freedom"][0]
        log_g = self.curves.solve(points)[0]
        u, v = (np.maximum(1 - z / count, 0) for count in (points.M, points.n))
        s, h = factors(u, v, self.curves.at(log_g, self.curves.p), points)
        h = np.where(h == inf, 0, h)
        slopes = np.array([(1 - s) * h, s * h, np.ones_like(h)])
        covariance = self.curves.at(log_g, self.covariance)
        variance = np.einsum("ap,abcp,bp->cp", slopes, covariance, slopes)
        columns["pilot_se"] = np.where(mse == inf, inf, np.sqrt(variance.clip(0)))
        needed = self.curves.guess_freedom(points) / REACH if self.is_full else inf
        columns["rows_needed"] = np.where(np.isnan(mse), needed, 0)
        return columns


def _freedom(values: Array, t: Array, m: int, W: float) -> tuple[Array, Array, Array]:
    """Return z at each ridge `t`, and the slopes of −z and of log g in log t."""
    learned = values / (values + t[:, None])
    z, p = learned.sum(axis=1), (learned * (1 - learned)).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):  # Far out of reach, z rounds to m or W.
        return z, p, 1 - p / (m - z) - p / (W - z)


def _ridges(values: Array, least: float, m: int, W: float) -> tuple[Array, bool]:
    """Return rising ridges that start at the pilot's reach, and whether that is over `least`."""
    start, width = np.log(least), np.log(FAR_OUT * values.sum() / least)
    for _ in range(3):  # Each round finds the edge fifty times more closely.
        logs = np.linspace(start, start + width, 51)
        z, _, slope = _freedom(values, np.exp(logs), m, W)
        # Columns that are not independent can make g turn back before the reach.
        outside = np.flatnonzero((z > REACH * min(m, W)) | ~(slope > 0.02))
        if not len(outside):
            break
        start, width = logs[outside[-1]], logs[1] - logs[0]
    edge = start + width if len(outside) else start
    return np.exp(np.arange(edge, np.log(1e6 * values.sum()), STEP)), bool(len(outside))


def far_off_message(gaps: Gaps, points: Columns, rows_needed: Array) -> str:
    """Say how far off a forecast is, and where. `points` are the first columns of its table."""
    at, ridge = np.nonzero(rows_needed == 0)[-1][gaps.worst], ridge_of(points)
    where = ", ".join(f"{k}={points[k][at]:g}" for k in ("n_train", "n_frequencies", ridge))
    ratio = 1 / gaps.real[gaps.worst]
    return (
        f"The forecast is far off for these rows and features. In small real fits that stand for "
        f"{where}, its test MSE is {abs(ratio - 1):.0%} too {'high' if ratio > 1 else 'low'}, and "
        f"the median gap is {np.median(gaps.sizes):.0%}. "
        "The usual causes are outlying rows, few rows or features, and a small penalty."
    )


def reach_message(rows_needed: Array, has_width: bool = False) -> str:
    """Say how many points are out of reach, and what would reach them. It is empty if none are."""
    beyond = rows_needed[rows_needed > 0]
    if not len(beyond):
        return ""
    said = [f"{len(beyond):,} of {rows_needed.size:,} points are out of the pilot's reach."]
    if len(finite := beyond[beyond < inf]):
        rows = f"{float(f'{1.05 * finite.max():.2g}'):,.0f} rows"
        said.append(
            f"A pilot of about {rows}{' and as many given features' * has_width} would reach them: "
            f"see pilot_rows. Fewer features or a larger penalty need less."
        )
    if len(finite) < len(beyond):
        said.append("The penalty is so small that rounding hides the answer. Use a larger one.")
    return " ".join(said)
