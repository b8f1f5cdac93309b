"""The iterative method from start to end: the search, the exact method where that is the cheaper
way to finish, and a warning of what is then still in doubt. What may be far off is left empty.

All seconds are estimates from the sizes, so that a result does not depend on the machine's speed.
"""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf

import numpy as np

from rffcurves.core.costs.prediction import MOST_EXACT_ROWS, PATIENCE, Workload
from rffcurves.core.errors import AccuracyWarning
from rffcurves.core.schema.model import Model
from rffcurves.core.schema.quantities import QUANTITIES, THEORY
from rffcurves.numerics.budget import Budget
from rffcurves.numerics.gaps import FAR
from rffcurves.numerics.iterative.estimates import UNKNOWN
from rffcurves.numerics.iterative.forecast import LEAST_ERROR
from rffcurves.numerics.iterative.search import Meter, Searched, TooCostlyError, search
from rffcurves.numerics.kernel_limit import kernel_limit
from rffcurves.numerics.kernels import SingularError
from rffcurves.numerics.samples import Array, Columns, Samples
from rffcurves.numerics.theory.solve import theory

SETTLED = 0.05
"""A column that the tolerance does not bind has settled if its estimated error is under this."""
MOMENT = 0.5
"""So few seconds are not worth saving."""


def iterate(
    samples: Samples,
    points: tuple[Array, Array],
    model: Model,
    sources: Sequence[str],
    work: Workload,
    seed: int,
    budget: Budget,
) -> dict[str, Columns]:
    """Return each source's columns at `points`, an array of N and one of λ.

    Each column has the shape copies of the targets × test sets × points.
    """
    meter = Meter(budget.progress, max(exact_seconds(work, sources, budget), MOMENT))
    problem = samples, points, model, sources, work, seed, budget, meter
    found = None
    with suppress(TooCostlyError):
        found, is_cramped = search(*problem)
    if found is None:
        with suppress(SingularError):
            columns = {source: _exact(source, samples, points, model) for source in sources}
            budget.progress(meter.left)
            return columns
        meter.allowed = inf
        found, is_cramped = search(*problem)

    bound = "test_mse" if samples.test else "train_mse"
    for source, each in found.items():
        doubts = _doubts(each, bound, work.tolerance)
        at = np.flatnonzero(np.any(list(doubts.values()), axis=0))
        allowed = max(2 * meter.spent, PATIENCE if bound in doubts else 2 * MOMENT)
        if doubts and exact_seconds(replace(work, points=len(at)), [source], budget) < allowed:
            with suppress(SingularError):
                exact = _exact(source, samples, (points[0][at], points[1][at]), model)
                for name, values in each.columns.items():
                    values[..., at] = exact[name]
                doubts = {}
        if doubts:
            _empty_far_off(each, doubts)
            message = _message(source, each, doubts, bound, points, work.tolerance, is_cramped)
            warnings.warn(message, AccuracyWarning, stacklevel=5)
    budget.progress(meter.left)
    return {source: each.columns for source, each in found.items()}


def exact_seconds(work: Workload, sources: Sequence[str], budget: Budget) -> float:
    """Return the time of the exact method, which is infinite if it does not fit."""
    fits = work.prediction_bytes("exact", sources) <= budget.memory
    return (
        work.prediction_seconds("exact", sources)
        if fits and work.n_train <= MOST_EXACT_ROWS
        else inf
    )


def _exact(source: str, samples: Samples, points: tuple[Array, Array], model: Model) -> Columns:
    """Return the exact method's values, in the columns of the iterative one."""
    columns = (theory if source == THEORY else kernel_limit)(samples, *points, model)
    columns.pop("kernel_rank", None)
    if samples.test:
        finite = np.nan_to_num(columns["test_mse"], posinf=0)
        columns["test_mse_uncertainty"] = LEAST_ERROR * finite
    return columns


def _doubts(found: Searched, bound: str, tolerance: float) -> dict[str, Array]:
    """Mark the points where a column has not settled, for each column that has any."""
    marks = {
        name: errors > (tolerance if name == bound else max(SETTLED, 2.5 * tolerance))
        for name, errors in found.errors.items()
    }
    # An error rate is made of the same outputs as its MSE.
    for rows in ("train", "test"):
        if marks and (rate := found.columns.get(f"{rows}_error_rate")) is not None:
            marks[f"{rows}_error_rate"] = marks[f"{rows}_mse"] & rate.any(axis=(0, 1))
    shown = [name for name in QUANTITIES if name in marks and QUANTITIES[name].in_library]
    return {name: marks[name] for name in shown if marks[name].any()}


def _empty_far_off(found: Searched, doubts: dict[str, Array]) -> None:
    """Put NaN where a column may be far off. An error rate goes with its MSE."""
    for name in doubts:
        is_far = found.errors[name.replace("error_rate", "mse")] > FAR
        found.columns[name] = np.where(doubts[name] & is_far, np.nan, found.columns[name])


def _message(
    source: str,
    found: Searched,
    doubts: dict[str, Array],
    bound: str,
    points: tuple[Array, Array],
    tolerance: float,
    is_cramped: bool,
) -> str:
    of_all = f"of the {len(points[0]):,} points of the {source.replace('_', ' ')}"
    said, others = [], [name for name in doubts if name != bound]
    if bound in doubts:
        errors = found.errors[bound]
        size, penalty = (axis[errors.argmax()] for axis in points)
        by = f"by {errors.max():.1%}" if errors.max() < UNKNOWN else "by any amount"
        said.append(
            f"The iterative method missed tolerance={tolerance:g} at {doubts[bound].sum():,} "
            f"{of_all}. The worst is at n_frequencies={size:g} and penalty={penalty:g}, where the "
            f"MSE may be off {by}{': see test_mse_uncertainty' if bound == 'test_mse' else ''}."
        )
    if others:
        at = np.any([doubts[name] for name in others], axis=0)
        said.append(
            f"The iterative method has not settled {', '.join(others)}, which may be off by 10% "
            f"or more at {at.sum():,} {of_all}, with penalties up to {points[1][at].max():g}."
        )
    if any(np.isnan(found.columns[name]).any() for name in doubts):
        said.append(f"The values that may be over {FAR:.0%} off are left empty.")
    if is_cramped:
        return " ".join([*said, "Its basis filled the memory, so give it more."])
    cause = "A kernel that is nearly singular does that, as on few columns or nearly repeated rows."
    cure = 'Use larger penalties, or else method="exact".'
    return " ".join([*said, *[cause] * (bound in doubts), cure])
