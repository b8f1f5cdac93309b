"""The iterative method from start to end: bases grow until the grid meets the tolerance."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

import numpy as np

from rffcurves.base.arrays import Array
from rffcurves.base.budget import Budget, Progress
from rffcurves.base.errors import AccuracyWarning
from rffcurves.base.grid import KERNEL_LIMIT, QUANTITIES, THEORY
from rffcurves.iterative.basis import Basis, ProjectedSpectrum, ProjectedTest, Projection, Stage
from rffcurves.iterative.cost import PATIENCE, PredictionCost
from rffcurves.iterative.estimates import (
    LEAST_ERROR,
    UNKNOWN,
    Approximation,
    Forecast,
    estimate_limit,
    estimate_theory,
)
from rffcurves.iterative.tiles import Tiles
from rffcurves.maps.model import Columns, Model, Samples, TestSets, take
from rffcurves.theory.check import FAR
from rffcurves.theory.cost import MOST_EXACT_ROWS
from rffcurves.theory.equations import Points, Results
from rffcurves.theory.fourier import next_anchor
from rffcurves.theory.kernel_limit import distinct_shifts, exact_limit
from rffcurves.theory.problem import Distinct, Problem, SingularError, own_kernels
from rffcurves.theory.solve import exact_theory
from rffcurves.theory.spectrum import guess

# Growing bases until every point of a grid meets the tolerance.
#
# A basis serves the points whose r is near its r₀. The first is at r₀ = 1, and it also gives the
# kernel limit. Points that lie further off get bases of their own, and so does each test set.


REACH = 1.2
"""A basis is meant for points within this times √tolerance of it in log r."""
FIRST_GOAL = 0.6
"""The costly full estimate is first made when the forecast is under this share of the tolerance."""
ROUGH_GOAL = 0.2
"""Once the forecast is under this, a point's r is known well enough to choose its next basis."""
MOST_TRIES = 6
"""A point's r can move out of the reach of each basis that is built for it. After this many tries,
the last basis solves the point anyway, and its uncertainty shows the distance."""


class TooCostlyError(Exception):
    """To go on would take longer than the `Meter` allows."""


@dataclass
class Meter:
    """Counts the estimated seconds of the work, and reports its progress."""

    progress: Progress
    allowed: float = inf
    spent: float = 0
    left: float = 1
    pace: float = 1
    """The share of the progress that is left which belongs to the present test set."""

    def advance(self, share: float) -> None:
        """The total is not known, so each piece of work takes a share of what is left."""
        self.progress(self.pace * share * self.left)
        self.left *= 1 - self.pace * share

    def require(self, seconds: float) -> None:
        if self.spent + seconds > self.allowed:
            raise TooCostlyError


class Searched(NamedTuple):
    """One source's columns, as copies of the targets × test sets × points."""

    columns: Columns
    errors: Columns
    """For some columns, the relative error at each point, in its worst copy and test set."""


def grow_bases(
    problem: Problem,
    points: tuple[Array, Array],
    sources: Sequence[str],
    work: PredictionCost,
    seed: int,
    budget: Budget,
    meter: Meter,
) -> tuple[dict[str, Searched], bool]:
    samples, model, train = problem.samples, problem.model, problem.train
    tiles = Tiles(train, model.map, budget.threads)
    tests: list[TestSets | None] = [None]
    if test := samples.test:
        tests = [replace(test, scales=(scale,)) for scale in test.scales]
    searches = []
    for done, one in enumerate(tests):
        meter.pace = 1 / (len(tests) - done)
        each = _Search(replace(samples, test=one), train, points, model, sources, work, meter)
        each.run(tiles, seed, budget.memory)
        searches.append(each)
    found = {}
    for source in sources:
        columns, errors = zip(
            *((s.columns[source], s.errors[source]) for s in searches), strict=True
        )
        found[source] = Searched(
            {name: np.hstack([part[name] for part in columns]) for name in columns[0]},
            {name: np.max([part[name] for part in errors], axis=0) for name in errors[0]},
        )
    return found, any(each.was_cramped for each in searches)


class _Band:
    """One basis, and the theory's points that are not yet solved."""

    def __init__(self, basis: Basis, points: Points, meant: Array, last_chance: Array):
        self.basis, self.points, self.last_chance = basis, points, last_chance
        """`last_chance` marks the points that have used up their `MOST_TRIES`."""
        self.meant = meant
        """The points for which this r₀ was chosen. The basis must at least find their r."""
        self.watched = last_chance.copy()
        """The points that it must converge for, whatever the forecast says of their r."""

    def within(self, distance: float) -> Array:
        """Mark the points whose log r is at most `distance` from log r₀."""
        return np.asarray(np.abs(self.points.log_r - np.log(self.basis.tiles.r)) <= distance)


class _Search:
    """The predictions on one test set, or on none."""

    def __init__(
        self,
        samples: Samples,
        train: Distinct,
        points: tuple[Array, Array],
        model: Model,
        sources: Sequence[str],
        work: PredictionCost,
        meter: Meter,
    ):
        self._samples, self._train, self._work, self._meter = samples, train, work, meter
        self._map, self._reach = model.map, REACH * np.sqrt(work.tolerance)
        self._results = Results(samples, train, *points, model)
        self._solved_at = np.flatnonzero(points[0])
        self._shifts, self._shift_of = distinct_shifts(len(samples.X), *points, model)
        self._wants_theory, self._wants_limit = THEORY in sources, KERNEL_LIMIT in sources
        self.columns = {THEORY: self._results.columns}
        self.errors: dict[str, Columns] = {
            source: defaultdict(lambda: np.zeros(len(points[0]))) for source in sources
        }
        self.was_cramped = False
        if samples.test:
            self._results.columns["test_mse_uncertainty"][:] = 0

    def run(self, tiles: Tiles, seed: int, memory: float) -> None:
        """Build one basis after another, until each point has been solved by one of them."""
        if test := self._samples.test:
            tiles.use_test_rows(next(test.rows()))
        pending = np.arange(len(self._results.points) if self._wants_theory else 0)
        points, tries, log_r = self._results.points[pending], np.zeros(len(pending), int), 0.0
        while len(pending) or self._wants_limit:
            tiles.move_to(float(np.exp(log_r)))
            for_theory = bool(len(pending))
            basis = Basis(tiles, self._train.Y, self._work, seed, memory, for_theory=for_theory)
            meant = np.abs(points.log_r - log_r) <= self._reach
            tries += meant
            band = _Band(basis, points, meant, tries >= MOST_TRIES)
            self._meter.advance(0.1)
            taken, estimates = self._converge(band)
            self._store(pending[taken], estimates)
            # This basis knows little of the other points, so they keep their earlier guess.
            points.log_r[meant], points.t[meant] = band.points.log_r[meant], band.points.t[meant]
            pending, points, tries = pending[~taken], points[~taken], tries[~taken]
            self.was_cramped |= basis.is_cramped and basis.lanczos.is_full
            del basis, band
            if len(pending):
                log_r = next_anchor(log_r, points.log_r, self._reach)

    def _converge(self, band: _Band) -> tuple[Array, dict[str, Approximation]]:
        """Grow the basis until its points are accurate. Return which they are, and the results.

        The cheap forecast decides when to try the full estimate, which decides when to stop.
        """
        basis, forecast = band.basis, Forecast(band.basis)
        tolerance = self._work.tolerance
        goal, least_size = FIRST_GOAL * tolerance, 0
        while True:
            self._meter.advance(1 - 0.98 ** basis.grow())
            self._meter.require(seconds := self._work.basis_seconds(basis.lanczos.size))
            stage = basis.stage(basis.lanczos.size)
            forecast.record(stage)
            if not forecast.is_ready:
                continue
            band.points = guess(forecast.modes, band.points)
            shares = forecast.in_theory(band.points).share / self._slack(forecast, band.points.t)
            needed = shares[band.watched | band.within(1.5 * self._reach)]
            if self._wants_limit:
                limit = forecast.in_limit(self._shifts).share / self._slack(forecast, self._shifts)
                needed = np.append(needed, limit)
            missing, rough = needed.max(initial=0), shares[band.meant].max(initial=0)
            is_early = missing > goal or rough > ROUGH_GOAL or len(stage.values) < least_size
            if is_early and not basis.lanczos.is_full:
                continue
            self._meter.spent += seconds
            if not len(needed):
                return np.zeros(len(band.points), dtype=bool), {}

            taken, estimates = self._estimate(band, stage, forecast)
            self._meter.advance(0.3)
            shortfall = max((each.shortfall(tolerance) for each in estimates.values()), default=0)
            if shortfall <= 1 or basis.lanczos.is_full:
                return taken, estimates
            # A full estimate is costly, so the next one waits until it is likely to pass.
            goal = max(missing / min(2 * shortfall, 10), 1e-5)
            # The slow error falls about as fast as the basis grows.
            slow = max(float(each.slow.max(initial=0)) for each in estimates.values())
            least_size = int(len(stage.values) * np.clip(1.2 * slow / tolerance, 1.1, 2))

    def _slack(self, forecast: Forecast, t: Array) -> Array:
        """Return how many times the tolerance a point may miss by, since rounding does anyway."""
        rounding = forecast.rounding(t)
        return np.where(rounding < UNKNOWN, np.maximum(rounding / self._work.tolerance, 1), inf)

    def _estimate(
        self, band: _Band, stage: Stage, forecast: Forecast
    ) -> tuple[Array, dict[str, Approximation]]:
        """Return which of the band's points it can serve, and the estimates of each source."""
        basis, taken, estimates = band.basis, np.zeros(len(band.points), dtype=bool), {}
        vectors, test = basis.lanczos.basis(), None
        if sets := self._samples.test:
            kernels = basis.tiles.to_test(vectors, sine=basis.has_sine)
            own = own_kernels(self._map, next(sets.rows()))
            test = ProjectedTest(sets.targets, own, kernels)
        earlier = stage if basis.is_complete else basis.stage(forecast.earlier_size)
        if self._wants_limit:
            targets = self._samples.targets
            estimates[KERNEL_LIMIT] = estimate_limit(
                basis, (earlier, stage), self._shifts, self._train, targets, test, forecast
            )
        if not len(taken):
            return taken, estimates

        sine = basis.tiles.project_sine(vectors) if basis.has_sine else None
        now = Projection(basis, stage, sine, test)
        before = now if earlier is stage else Projection(basis, earlier, sine, test)
        del sine
        first = ProjectedSpectrum(now, float(np.log(now.r)))
        band.points = guess(first.modes, band.points)
        near = band.within(1.25 * self._reach) | band.last_chance
        if near.any():
            solved, estimate = estimate_theory(first, now, before, band.points[near], forecast)
            band.points.log_r[near], band.points.t[near] = solved.log_r, solved.t
            taken = near & band.within(1.25 * self._reach) | band.last_chance
            estimates[THEORY] = estimate.at(taken[near])
        band.watched |= taken
        band.meant |= near
        return taken, estimates

    def _store(self, at: Array, estimates: dict[str, Approximation]) -> None:
        for source, found in estimates.items():
            bound = "test_mse" if self._samples.test else "train_mse"
            for name, error in (found.others | {bound: found.error}).items():
                worst = np.broadcast_to(error, found.scale.shape).max(axis=(0, 1))
                if source == THEORY:
                    self.errors[source][name][self._solved_at[at]] = worst
                else:
                    self.errors[source][name] = worst[self._shift_of]
        if THEORY in estimates:
            self._results.store(at, estimates[THEORY].with_uncertainty())
        if KERNEL_LIMIT in estimates:
            columns = estimates[KERNEL_LIMIT].with_uncertainty()
            self.columns[KERNEL_LIMIT], self._wants_limit = take(columns, self._shift_of), False


# The iterative method from start to end: the search, the exact method where that is the cheaper
# way to finish, and a warning of what is then still in doubt. What may be far off is left empty.
#
# All seconds are estimates from the sizes, so that a result does not depend on the machine's speed.


SETTLED = 0.05
"""A column that the tolerance does not bind has settled if its estimated error is under this."""
MOMENT = 0.5
"""So few seconds are not worth saving."""


def iterate(samples, points, model, sources, work, seed, budget):  # type: ignore[no-untyped-def]
    work = PredictionCost(**vars(work))
    return iterative_prediction(Problem(samples, model), points, sources, work, seed, budget)


def iterative_prediction(
    problem: Problem,
    points: tuple[Array, Array],
    sources: Sequence[str],
    work: PredictionCost,
    seed: int,
    budget: Budget,
) -> dict[str, Columns]:
    """Return each source's columns at `points`, an array of N and one of λ.

    Each column has the shape copies of the targets × test sets × points.
    """
    meter = Meter(budget.progress, max(exact_seconds(work, sources, budget), MOMENT))
    samples, given = problem.samples, (problem, points, sources, work, seed, budget, meter)
    found = None
    with suppress(TooCostlyError):
        found, is_cramped = grow_bases(*given)
    if found is None:
        with suppress(SingularError):
            columns = {source: _exact(source, problem, points) for source in sources}
            budget.progress(meter.left)
            return columns
        meter.allowed = inf
        found, is_cramped = grow_bases(*given)

    bound = "test_mse" if samples.test else "train_mse"
    for source, each in found.items():
        doubts = _doubts(each, bound, work.tolerance)
        at = np.flatnonzero(np.any(list(doubts.values()), axis=0))
        allowed = max(2 * meter.spent, PATIENCE if bound in doubts else 2 * MOMENT)
        if doubts and exact_seconds(replace(work, points=len(at)), [source], budget) < allowed:
            with suppress(SingularError):
                exact = _exact(source, problem, (points[0][at], points[1][at]))
                for name, values in each.columns.items():
                    values[..., at] = exact[name]
                doubts = {}
        if doubts:
            _empty_far_off(each, doubts)
            message = _message(source, each, doubts, bound, points, work.tolerance, is_cramped)
            warnings.warn(message, AccuracyWarning, stacklevel=5)
    budget.progress(meter.left)
    return {source: each.columns for source, each in found.items()}


def exact_seconds(work: PredictionCost, sources: Sequence[str], budget: Budget) -> float:
    """Return the time of the exact method, which is infinite if it does not fit."""
    fits = work.prediction_bytes("exact", sources) <= budget.memory
    return (
        work.prediction_seconds("exact", sources)
        if fits and work.n_train <= MOST_EXACT_ROWS
        else inf
    )


def _exact(source: str, problem: Problem, points: tuple[Array, Array]) -> Columns:
    """Return the exact method's values, in the columns of the iterative one."""
    columns = (exact_theory if source == THEORY else exact_limit)(problem, *points)
    columns.pop("kernel_rank", None)
    if problem.samples.test:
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
