"""The forecast against real fits on fresh rows, and its cost. docs/forecast.md has the results.

It needs the full image sets in RFFCURVES_DATA_DIR, and the tables in RFFCURVES_TABLES_DIR.
"""

import os
import tracemalloc
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit, learning_curve
from sklearn.pipeline import make_pipeline

from benchmarks.tables import TABLES, load_table
from benchmarks.timing import race
from rffcurves import InputError, forecast_curves, forecast_from_spectrum, load_images
from rffcurves.base.arrays import Array
from rffcurves.maps.model import FeatureMap, feature_map, scale_gamma

PILOT, PILOTS = 2000, 3
"""So many pilots of so many rows are set aside. The real fits never see them."""
ROWS = (100, 300, 1000, 3000, 10_000)
DRAWS = {50: 64, 200: 24, 800: 8, np.inf: 8}
"""The numbers of features, with how many real fits make each mean."""
ALPHAS = np.array([0.01, 1])
KERNEL_ROWS = 1000
"""Kernel ridge regression is fitted on up to so many rows, which any pilot reaches."""
TEST_ROWS = 3000
IMAGES = ("MNIST, ten classes", "Fashion-MNIST, ten classes", "MNIST, odd v even")


class Problem(NamedTuple):
    X: Array
    Y: Array
    features: str
    gamma: float

    @property
    def map(self) -> FeatureMap:
        return feature_map(self.features, gamma=self.gamma)


def main() -> None:
    print("| data | median gap | range | of the pilots' mean | uncertainty | covered | refused |")
    for name in (*IMAGES, *TABLES):
        problem = load(name)
        real = real_fits(problem)
        print(f"| {name} | {compare(problem, real, given=False)} |", flush=True)
        if name in IMAGES:
            print(f"| the same, as features | {compare(problem, real, given=True)} |", flush=True)
    known_spectrum()
    cost(load(IMAGES[0]))


def compare(problem: Problem, real: Array, *, given: bool) -> str:
    """Forecast from each pilot alone, through the kernel or from 2,000 `given` features."""
    per_frequency, found = problem.map.per_frequency, []
    for pilot in range(PILOTS):
        X, Y = (each[pilot * PILOT :][:PILOT] for each in (problem.X, problem.Y))
        grid: dict[str, Any] = {"n_train": ROWS, "n_frequencies": np.array([*DRAWS])}
        if given:
            X = draw_features(problem, X, 2000, np.random.default_rng(pilot)) * per_frequency**0.5
            grid |= {"features": "precomputed"}
        else:
            grid["n_frequencies"] /= per_frequency
            grid |= {"features": problem.features, "gamma": problem.gamma}
        try:
            with warnings.catch_warnings(action="ignore"):  # The largest kernels are out of reach.
                curves = forecast_curves(X, Y, alpha=ALPHAS, seed=pilot, **grid)
        except InputError:
            continue
        shares = curves[["test_mse", "test_mse_uncertainty"]].to_numpy().T / real.ravel()
        found.append(shares[:, np.isfinite(real.ravel())])
    if not found:
        return f" | | | | | {PILOTS} of {PILOTS}"
    ratios, uncertainties = np.swapaxes(found, 0, 1)
    gaps, mean = ratios - 1, ratios.mean(axis=0) - 1
    return (
        f"{np.median(np.abs(gaps)):.1%} | {gaps.min():.0%} to {gaps.max():.0%} | "
        f"{mean.min():.0%} to {mean.max():.0%} | {np.median(uncertainties):.1%} | "
        f"{np.mean(np.abs(gaps) <= 2 * uncertainties):.0%} | {PILOTS - len(found)} of {PILOTS}"
    )


def known_spectrum() -> None:
    """Fit random projections of normal rows, whose test MSE is known exactly from the weights."""
    k, noise, rng = np.arange(1, 1001), 0.1, np.random.default_rng(2)
    values, target, gaps, errors = k**-1.5, k**-0.8, [], []
    for n, M, draws in [(100, 30, 400), (100, 400, 200), (400, 100, 60), (3000, 300, 12)]:
        fits = []
        for _ in range(draws):
            X = rng.standard_normal((n, len(k)), np.float32)
            y = X @ target + np.sqrt(noise) * rng.normal(size=n)
            W = rng.standard_normal((len(k), M)) * np.sqrt(values / M)[:, None]
            F = X @ W
            weights = [np.linalg.solve(F.T @ F + a * np.eye(M), F.T @ y) for a in ALPHAS]
            fits.append([noise + np.sum((W @ each - target) ** 2) for each in weights])
        grid: dict[str, Any] = {"n_train": n, "n_frequencies": M, "alpha": ALPHAS}
        forecast = forecast_from_spectrum(values, target**2, noise, **grid)["test_mse"]
        gaps.extend(forecast / np.mean(fits, axis=0) - 1)
        errors.extend(np.std(fits, axis=0) / np.mean(fits, axis=0) / np.sqrt(draws))
    print(
        f"A known spectrum: gaps from {min(gaps):.1%} to {max(gaps):.1%}, "
        f"with standard errors of up to {max(errors):.1%}",
        flush=True,
    )


def cost(problem: Problem) -> None:
    """Time 30 × 30 × 30 points, and `learning_curve` with one fit at each of 5 × 2 × 1 of them."""
    X, Y = problem.X[:PILOT].astype(float), problem.Y[:PILOT]
    n, N = (np.geomspace(*ends, 30).astype(int) for ends in [(100, 20_000), (30, 1150)])
    grid: dict[str, Any] = {"n_train": n, "n_frequencies": N, "alpha": np.geomspace(1e-4, 10, 30)}
    K, rows, sizes = problem.map.between(X, X), n[3::6], N[7::15]

    def ours() -> None:
        forecast_curves(X, Y, features="phase", gamma=problem.gamma, **grid)

    def theirs() -> None:
        for size in sizes:
            sampler = RBFSampler(gamma=problem.gamma, n_components=size, random_state=0)
            model = make_pipeline(sampler, Ridge(0.01, fit_intercept=False))
            split = ShuffleSplit(1, test_size=PILOT, random_state=0)
            learning_curve(model, problem.X, problem.Y, train_sizes=rows, cv=split)

    timed = race(ours, lambda: eigh(K, driver="evd"), theirs, rounds=2)
    forecast, unit, part = (each.seconds for each in timed)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    count = len(rows) * len(sizes)
    print(
        f"27,000 points: {forecast:.1f} s, {forecast / unit:.1f} eigh, {peak / 1e9:.2f} GB. "
        f"learning_curve on {count} of them: {part:.1f} s, which is "
        f"{part / count * 27_000 / forecast:,.0f} times as long for a point"
    )


def load(name: str) -> Problem:
    """Return a set of images or a table, in a random order."""
    if name in TABLES:
        table = load_table(name)
        X, Y = np.vstack([table.X, table.X_test]), np.vstack([table.y, table.y_test])
        if Y.shape[1] == 1:
            Y = (Y - Y.mean()) / Y.std()
    else:
        dataset, folder = name.partition(",")[0].lower(), os.environ.get("RFFCURVES_DATA_DIR")
        X, Y, *_ = load_images(
            dataset, classes="all", n_train=26_000, n_test=10, pool_size="all", data_dir=folder
        )
        if name.endswith("even"):
            Y = Y @ (-1.0) ** np.arange(10)[:, None]
    order = np.random.default_rng(0).permutation(len(X))
    features = "relu" if name.endswith("classes") else "cos_sin"
    return Problem(X[order].astype(np.float32), Y[order], features, scale_gamma(X.astype(float)))


def draw_features(problem: Problem, X: Array, count: int, rng: np.random.Generator) -> Array:
    frequencies = problem.map.draw(rng, count // problem.map.per_frequency, X.shape[1])
    return problem.map.activate(X @ frequencies.T.astype(X.dtype))


def real_fits(problem: Problem) -> Array:
    """Return the mean test MSE, as ROWS × DRAWS × ALPHAS. Each fit draws rows and features."""
    X, Y, rng = problem.X[PILOT * PILOTS :], problem.Y[PILOT * PILOTS :], np.random.default_rng(1)
    found = np.full((len(ROWS), len(DRAWS), len(ALPHAS)), np.nan)
    for at, (width, draws) in enumerate(DRAWS.items()):
        fits = []
        for _ in range(draws):
            used = rng.permutation(len(X))[: ROWS[-1] + TEST_ROWS]
            if width == np.inf:
                fits.append(_kernel_fits(problem.map, X[used], Y[used]))
            else:
                F = draw_features(problem, X, int(width), rng)[used].astype(float)
                fits.append(_ridge_fits(F / np.sqrt(width / problem.map.per_frequency), Y[used]))
        found[: len(fits[0]), at] = np.mean(fits, axis=0)
    return found


def _ridge_fits(F: Array, Y: Array) -> Array:
    """Fit on the first n rows, for each n of ROWS, and test on the last rows."""
    gram, errors = np.zeros((F.shape[1],) * 2), []
    for before, n in zip((0, *ROWS), ROWS, strict=False):
        gram += F[before:n].T @ F[before:n]
        right = F[:n].T @ Y[:n]
        errors.append([_mse(F[-TEST_ROWS:], gram, right, alpha, Y) for alpha in ALPHAS])
    return np.array(errors)


def _kernel_fits(features: FeatureMap, X: Array, Y: Array) -> Array:
    rows = np.vstack([X[:KERNEL_ROWS], X[-TEST_ROWS:]]).astype(float)
    K = features.between(rows, rows[:KERNEL_ROWS])
    sizes = [n for n in ROWS if n <= KERNEL_ROWS]
    return np.array(
        [[_mse(K[-TEST_ROWS:, :n], K[:n, :n], Y[:n], alpha, Y) for alpha in ALPHAS] for n in sizes]
    )


def _mse(to_test: Array, gram: Array, right: Array, alpha: float, Y: Array) -> float:
    weights = np.linalg.solve(gram + alpha * np.eye(len(gram)), right)
    return float(np.sum((to_test @ weights - Y[-TEST_ROWS:]) ** 2) / TEST_ROWS)
