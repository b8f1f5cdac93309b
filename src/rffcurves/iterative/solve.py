"""The iterative method from start to end: bases grow until the grid meets the tolerance.

A basis serves the points whose r is near its r₀. The first is at r₀ = 1, and it also gives the
kernel limit. Points that lie further off get bases of their own, and so does each test set.

The exact method finishes where that is the cheaper way. A warning tells what is then still in
doubt, and what may be far off is left empty. All seconds are estimates from the sizes, so that a
result does not depend on the machine's speed.
"""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from rffcurves.base.arrays import Array
from rffcurves.base.budget import Budget
from rffcurves.base.errors import AccuracyWarning
from rffcurves.base.grid import KERNEL_LIMIT, QUANTITIES, THEORY
from rffcurves.iterative.basis import LEAST_ERROR, Basis, Convergence, Stage
from rffcurves.iterative.cost import PATIENCE, PredictionCost
from rffcurves.iterative.estimates import (
    UNKNOWN,
    Approximation,
    ProjectedSpectrum,
    ProjectedTest,
    Projection,
    estimate_limit,
    estimate_theory,
)
from rffcurves.iterative.tiles import Tiles
from rffcurves.maps.model import Columns, TestSets, take
from rffcurves.theory.check import FAR
from rffcurves.theory.cost import MOST_EXACT_ROWS
from rffcurves.theory.equations import Points, Results
from rffcurves.theory.fourier import next_anchor
from rffcurves.theory.kernel_limit import distinct_shifts, exact_limit
from rffcurves.theory.problem import Problem, SingularError
from rffcurves.theory.solve import exact_theory
from rffcurves.theory.spectrum import guess

REACH = 1.2
"""A basis is meant for points within this times √tolerance of it in log r."""
FIRST_GOAL = 0.6
"""The costly full estimate is first made when under this share of the tolerance seems missing."""
ROUGH_GOAL = 0.2
"""Once less than this is missing, a point's r is known well enough to choose its next basis."""
MOST_TRIES = 6
"""A point's r can move out of the reach of each basis that is built for it. After this many tries,
the last basis solves the point anyway, and its uncertainty shows the distance."""
SETTLED = 0.05
"""A column that the tolerance does not bind has settled if its estimated error is under this."""
MOMENT = 0.5
"""So few seconds are not worth saving."""
COARSE = 0.6
"""16 bits give way to float32 if rounding takes over this share of the tolerance."""


class _TooCostlyError(Exception):
    """To go on would take longer than the exact method."""


class _TooCoarseError(Exception):
    """A penalty is too small for a kernel in 16 bits."""


@dataclass
class _Run:
    """What was asked for, and how far the work has come."""

    problem: Problem
    points: tuple[Array, Array]
    sources: Sequence[str]
    work: PredictionCost
    seed: int
    budget: Budget
    allowed: float
    """The seconds that it may take, of which it has `spent` some."""
    spent: float = 0
    left: float = 1
    pace: float = 1
    """The share of the progress that is `left` which belongs to the present test set."""
    was_cramped: bool = False
    """Whether the memory cut a basis short."""

    @property
    def bound(self) -> str:
        """The column that the tolerance binds."""
        return "test_mse" if self.problem.samples.test else "train_mse"

    def advance(self, share: float) -> None:
        """The total is not known, so each piece of work takes a share of what is left."""
        self.budget.progress(self.pace * share * self.left)
        self.left *= 1 - self.pace * share


class _Found(NamedTuple):
    """One source's columns, as copies of the targets × test sets × points."""

    columns: Columns
    errors: Columns
    """For some columns, the relative error at each point, in its worst copy and test set."""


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
    allowed = max(exact_seconds(work, sources, budget), MOMENT)
    run = _Run(problem, points, sources, work, seed, budget, allowed)
    found = None
    with suppress(_TooCostlyError):
        found = _search(run)
    if found is None:
        with suppress(SingularError):
            found = {source: _Found(_exact(source, problem, points), {}) for source in sources}
    if found is None:
        run.allowed = inf
        found = _search(run)

    for source, each in found.items():
        if doubts := _doubts(run, each):
            with suppress(SingularError):
                doubts = _mend(run, source, each, doubts)
        if doubts:
            _empty_far_off(each, doubts)
            warnings.warn(_message(run, source, each, doubts), AccuracyWarning, stacklevel=6)
    budget.progress(run.left)
    return {source: each.columns for source, each in found.items()}


def _search(run: _Run) -> dict[str, _Found]:
    """Return what each source gives from bases, on all the test sets."""
    work, test = run.work, run.problem.samples.test
    compact = work.growing_bytes(work.usual_columns) + work.tile_bytes > run.budget.memory
    tiles = Tiles(run.problem.train, run.problem.model.map, run.budget.threads, compact=compact)
    sets = [replace(test, scales=(scale,)) for scale in test.scales] if test else [None]
    searches = []
    for done, one in enumerate(sets):
        run.pace = 1 / (len(sets) - done)
        searches.append(_Search(run, tiles, one).solve())
    found = {}
    for source in run.sources:
        columns, errors = zip(*(each[source] for each in searches), strict=True)
        found[source] = _Found(
            {name: np.hstack([part[name] for part in columns]) for name in columns[0]},
            {name: np.max([part[name] for part in errors], axis=0) for name in errors[0]},
        )
    return found


class _Band:
    """One basis, and the theory's points that are not yet solved."""

    def __init__(self, basis: Basis, points: Points, meant: Array, last_chance: Array):
        self.basis, self.convergence, self.points = basis, Convergence(basis), points
        self.last_chance = last_chance
        """`last_chance` marks the points that have used up their `MOST_TRIES`."""
        self.meant = meant.copy()
        """The points for which this r₀ was chosen. The basis must at least find their r."""
        self.watched = last_chance.copy()
        """The points that it must converge for, whatever the next guess of their r."""

    def within(self, distance: float) -> Array:
        """Mark the points whose log r is at most `distance` from log r₀."""
        return np.asarray(np.abs(self.points.log_r - np.log(self.basis.tiles.r)) <= distance)


class _Search:
    """The predictions on one test set, or on none."""

    def __init__(self, run: _Run, tiles: Tiles, test: TestSets | None):
        samples, model = replace(run.problem.samples, test=test), run.problem.model
        self._run, self._tiles, self._test = run, tiles, test
        self._reach = REACH * np.sqrt(run.work.tolerance)
        self._results = Results(samples, run.problem.train, *run.points, model)
        self._shifts, self._shift_of = distinct_shifts(len(samples.X), *run.points, model)
        self._wants_limit = KERNEL_LIMIT in run.sources
        zeros = partial(np.zeros, len(run.points[0]))
        self._found = {
            THEORY: _Found(self._results.columns, defaultdict(zeros)),
            KERNEL_LIMIT: _Found({}, {}),
        }
        if test:
            self._results.columns["test_mse_uncertainty"][:] = 0
            tiles.use_test_rows(next(test.rows()))

    def solve(self) -> dict[str, _Found]:
        """Build one basis after another, until each point has been solved by one of them."""
        run, tiles = self._run, self._tiles
        pending = np.arange(len(self._results.points) if THEORY in run.sources else 0)
        points, tries, log_r = self._results.points[pending], np.zeros(len(pending), int), 0.0
        Y, memory = run.problem.train.Y, run.budget.memory
        while len(pending) or self._wants_limit:
            tiles.move_to(float(np.exp(log_r)))
            basis = Basis(tiles, Y, run.work, run.seed, memory, for_theory=bool(len(pending)))
            meant = np.abs(points.log_r - log_r) <= self._reach
            band = _Band(basis, points, meant, tries + meant >= MOST_TRIES)
            run.advance(0.1)
            try:
                taken, estimates = self._converge(band)
            except _TooCoarseError:
                tiles.use_float32()
                del basis, band
                continue
            self._store(pending[taken], estimates)
            tries += meant
            # This basis knows little of the other points, so they keep their earlier guess.
            known = band.meant
            points.log_r[known], points.t[known] = band.points.log_r[known], band.points.t[known]
            pending, points, tries = pending[~taken], points[~taken], tries[~taken]
            run.was_cramped |= basis.is_cramped and basis.lanczos.is_full
            del basis, band
            if len(pending):
                log_r = next_anchor(log_r, points.log_r, self._reach)
        return self._found

    def _converge(self, band: _Band) -> tuple[Array, dict[str, Approximation]]:
        """Grow the basis until its points are accurate. Return which they are, and the results.

        The cheap `Convergence` decides when to try the full estimate, which decides when to stop.
        """
        run, basis, convergence = self._run, band.basis, band.convergence
        tolerance = run.work.tolerance
        goal, least_size = FIRST_GOAL * tolerance, 0
        while True:
            run.advance(1 - 0.98 ** basis.grow())
            if run.spent + (seconds := run.work.basis_seconds(basis.lanczos.size)) > run.allowed:
                raise _TooCostlyError
            convergence.record(stage := basis.stage(basis.lanczos.size))
            if not convergence.is_ready:
                continue
            band.points = guess(convergence.modes, band.points)
            shares = convergence.in_theory(band.points).share / self._slack(band, band.points.t)
            needed = shares[band.watched | band.within(1.5 * self._reach)]
            if self._wants_limit:
                limit = convergence.in_limit(self._shifts).share / self._slack(band, self._shifts)
                needed = np.append(needed, limit)
            missing, rough = needed.max(initial=0), shares[band.meant].max(initial=0)
            is_early = missing > goal or rough > ROUGH_GOAL or len(stage.values) < least_size
            if is_early and not basis.lanczos.is_full:
                continue
            run.spent += seconds
            if not len(needed):
                return np.zeros(len(band.points), dtype=bool), {}

            taken, estimates = self._estimate(band, stage)
            run.advance(0.3)
            shortfall = max((each.shortfall(tolerance) for each in estimates.values()), default=0)
            if shortfall <= 1 or basis.lanczos.is_full:
                for each in estimates.values():
                    self._require_fine(each.rounding)
                return taken, estimates
            # A full estimate is costly, so the next one waits until it is likely to pass.
            goal = max(missing / min(2 * shortfall, 10), 1e-5)
            # The slow error falls about as fast as the basis grows.
            slow = max(float(each.slow.max(initial=0)) for each in estimates.values())
            least_size = int(len(stage.values) * np.clip(1.2 * slow / tolerance, 1.1, 2))

    def _slack(self, band: _Band, t: Array) -> Array:
        """Return how many times the tolerance a point may miss by, since rounding does anyway."""
        self._require_fine(rounding := band.convergence.rounding(t))
        return np.where(rounding < UNKNOWN, np.maximum(rounding / self._run.work.tolerance, 1), inf)

    def _require_fine(self, rounding: Array) -> None:
        """Little memory may cost time, but never a value that float32 would have given."""
        if self._tiles.compact and (rounding > COARSE * self._run.work.tolerance).any():
            raise _TooCoarseError

    def _estimate(self, band: _Band, stage: Stage) -> tuple[Array, dict[str, Approximation]]:
        """Return which of the band's points it can serve, and the estimates of each source."""
        basis, convergence, problem = band.basis, band.convergence, self._run.problem
        taken, estimates = np.zeros(len(band.points), dtype=bool), {}
        basis.make_room()
        vectors, test = basis.lanczos.basis(), None
        if sets := self._test:
            kernels = basis.tiles.to_test(vectors, sine=basis.has_sine)
            own = problem.model.map.own_parts(next(sets.rows()))
            test = ProjectedTest(sets.targets, own, kernels)
        earlier = stage if basis.is_complete else basis.stage(convergence.earlier_size)
        if self._wants_limit:
            limit = estimate_limit(problem, convergence, (earlier, stage), self._shifts, test)
            estimates[KERNEL_LIMIT] = limit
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
            solved, estimate = estimate_theory(first, now, before, band.points[near], convergence)
            band.points.log_r[near], band.points.t[near] = solved.log_r, solved.t
            taken = near & band.within(1.25 * self._reach) | band.last_chance
            estimates[THEORY] = estimate.at(taken[near])
        band.watched |= taken
        band.meant |= near
        return taken, estimates

    def _store(self, at: Array, estimates: dict[str, Approximation]) -> None:
        for source, estimate in estimates.items():
            columns, errors = self._found[source]
            for name, error in (estimate.others | {self._run.bound: estimate.error}).items():
                worst = np.broadcast_to(error, estimate.scale.shape).max(axis=(0, 1))
                if source == THEORY:  # Its results leave out the points with N = 0.
                    errors[name][np.flatnonzero(self._run.points[0])[at]] = worst
                else:
                    errors[name] = worst[self._shift_of]
            if source == THEORY:
                self._results.store(at, estimate.with_uncertainty())
            else:
                columns |= take(estimate.with_uncertainty(), self._shift_of)
                self._wants_limit = False


def exact_seconds(work: PredictionCost, sources: Sequence[str], budget: Budget) -> float:
    """Return the time of the exact method, which is infinite if it does not fit."""
    fits = work.exact_bytes(sources) <= budget.memory and work.n_train <= MOST_EXACT_ROWS
    return work.exact_seconds(sources) if fits else inf


def _exact(source: str, problem: Problem, points: tuple[Array, Array]) -> Columns:
    """Return the exact method's values, in the columns of the iterative one."""
    columns = (exact_theory if source == THEORY else exact_limit)(problem, *points)
    columns.pop("kernel_rank", None)
    if problem.samples.test:
        finite = np.nan_to_num(columns["test_mse"], posinf=0)
        columns["test_mse_uncertainty"] = LEAST_ERROR * finite
    return columns


def _mend(run: _Run, source: str, found: _Found, doubts: Columns) -> Columns:
    """Let the exact method solve the points in doubt, if it is quick. Return the doubts left."""
    at = np.flatnonzero(np.any(list(doubts.values()), axis=0))
    allowed = max(2 * run.spent, PATIENCE if run.bound in doubts else 2 * MOMENT)
    if exact_seconds(replace(run.work, points=len(at)), [source], run.budget) >= allowed:
        return doubts
    exact = _exact(source, run.problem, (run.points[0][at], run.points[1][at]))
    for name, values in found.columns.items():
        values[..., at] = exact[name]
    return {}


def _doubts(run: _Run, found: _Found) -> Columns:
    """Mark the points where a column has not settled, for each column that has any."""
    tolerance = run.work.tolerance
    marks = {
        name: errors > (tolerance if name == run.bound else max(SETTLED, 2.5 * tolerance))
        for name, errors in found.errors.items()
    }
    # An error rate is made of the same outputs as its MSE.
    for rows in ("train", "test"):
        if marks and (rate := found.columns.get(f"{rows}_error_rate")) is not None:
            marks[f"{rows}_error_rate"] = marks[f"{rows}_mse"] & rate.any(axis=(0, 1))
    shown = [name for name in QUANTITIES if name in marks and QUANTITIES[name].in_library]
    return {name: marks[name] for name in shown if marks[name].any()}


def _empty_far_off(found: _Found, doubts: Columns) -> None:
    """Put NaN where a column may be far off. An error rate goes with its MSE."""
    for name in doubts:
        is_far = found.errors[name.replace("error_rate", "mse")] > FAR
        found.columns[name] = np.where(doubts[name] & is_far, np.nan, found.columns[name])


def _message(run: _Run, source: str, found: _Found, doubts: Columns) -> str:
    bound, points, tolerance = run.bound, run.points, run.work.tolerance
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
    if run.was_cramped:
        return " ".join([*said, "Its basis filled the memory, so give it more."])
    cause = "A kernel that is nearly singular does that, as on few columns or nearly repeated rows."
    cure = 'Use larger penalties, or else method="exact".'
    return " ".join([*said, *[cause] * (bound in doubts), cure])
