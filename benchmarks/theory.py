"""The theory beside a Newton solve at each point, and beside the authors' iteration."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from benchmarks.plain_theory import MAX_STEPS, PlainTheory
from benchmarks.timing import race
from benchmarks.verdicts import note, require_equal, verdict
from benchmarks.workloads import Data, figure_4, mnist, plane
from rffcurves import load_images, theory_curves
from rffcurves.maps.model import Model

POINTS = [(1, 100), (250, 1e-3), (500, 1e-7), (1000, 1), (10_000, 1e-7), (100_000, 100)]


def main() -> None:
    data = mnist(1000, 1000)
    _grid(data)
    _outputs(data)
    _points(data)
    _figure_4(mnist(500, 500, 1.568))


def _largest_gap(ours: pd.DataFrame, rows: list[dict[str, float]], tolerance: float) -> float:
    theirs = pd.DataFrame(rows)
    return max(
        require_equal(name, ours[name], theirs[name], tolerance * (10 if "rate" in name else 1))
        for name in theirs.columns
    )


def _grid(data: Data) -> None:
    K, grid = Model().map.between(data.X, data.X), plane(1000, 100)
    eigh, ours = race(lambda: np.linalg.eigh(K), lambda: theory_curves(*data, **grid))
    peak = ours.result.query("n_frequencies == 500 and penalty == penalty.min()")
    sample = pd.concat([peak, ours.result.sample(19, random_state=0)])
    points, plain = sample[["n_frequencies", "penalty"]].to_numpy(), PlainTheory(data)
    (newton,) = race(lambda: [plain.newton(*point) for point in points], rounds=1)
    gap, each = _largest_gap(sample, newton.result, 1e-6), newton.seconds / len(points)
    note(f"one eigh takes {eigh.seconds:.3f} s")
    cost = ours.seconds / eigh.seconds
    verdict(cost <= 12, f"100 × 100 grid: {ours.seconds:.2f} s, {cost:.1f} eigh", "12 eigh")
    note(
        f"Newton, on {len(points)} of its points: {each / eigh.seconds:.1f} eigh a point, so "
        f"{each * len(ours.result) / ours.seconds:,.0f} times slower; largest gap {gap:.0e}"
    )


def _outputs(data: Data) -> None:
    """Time ten outputs beside one. Targets that are not ±1 or one-hot have no error rate."""
    ten = Data(*load_images("mnist", classes="all", n_train=len(data.X)))
    grid = plane(len(data.X), 100)
    one, many, with_rate = race(
        lambda: theory_curves(ten.X, ten.y[:, 0] / 2, ten.X_test, ten.y_test[:, 0] / 2, **grid),
        lambda: theory_curves(ten.X, ten.y / 2, ten.X_test, ten.y_test / 2, **grid),
        lambda: theory_curves(*ten, **grid),
        rounds=2,
    )
    cost = many.seconds / one.seconds
    verdict(cost <= 2, f"ten outputs: {many.seconds:.2f} s, {cost:.2f} times one output", "2 times")
    note(f"with the error rate of ten classes: {with_rate.seconds:.2f} s")


def _points(data: Data) -> None:
    for N, penalty in POINTS:
        ours, newton = race(
            partial(theory_curves, *data, n_frequencies=N, penalty=penalty),
            lambda N=N, penalty=penalty: PlainTheory(data).newton(N, penalty),  # type: ignore[misc]
            rounds=3,
        )
        _largest_gap(ours.result, [newton.result], 1e-6)
        ratio = newton.seconds / ours.seconds
        text = f"N = {N}, λ = {penalty:g}: {ours.seconds:.2f} s, {ratio:.1f} times Newton's speed"
        verdict(ratio >= 1, text, "never slower")


def _figure_4(data: Data) -> None:
    grid, plain = figure_4(500), PlainTheory(data)
    points = list(product(grid["n_frequencies"], grid["penalty"]))
    (ours,) = race(lambda: theory_curves(*data, **grid))
    (iterated,) = race(lambda: [plain.iterate(*point) for point in points], rounds=1)
    steps = np.array([count for _, count in iterated.result])
    converged = [row for row, count in iterated.result if count < MAX_STEPS]
    # A slow iteration stops further from its limit than its last step suggests.
    gap = _largest_gap(ours.result[steps < MAX_STEPS], converged, 1e-5)
    ratio = iterated.seconds / ours.seconds
    text = f"Figure 4's grid: {ours.seconds:.2f} s, {ratio:.0f} times the iteration's speed"
    verdict(ratio >= 100, text, "100 times")
    note(
        f"the iteration: {iterated.seconds:.0f} s, {steps.sum():,} steps, capped at "
        f"{len(points) - len(converged)} of {len(points)} points; largest other gap {gap:.0e}"
    )
