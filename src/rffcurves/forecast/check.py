"""Holding a pilot's forecast against small real fits on the pilot's own rows.

The rows are dealt into blocks, and each row is predicted from the rest of its block. So the fits
and the forecast are tested on the same rows, whose luck cancels from the gap between them. The
blocks and the features come in a few sizes, and the gaps are interpolated between these *nodes*.
"""

import numpy as np

from rffcurves.base.arrays import Array
from rffcurves.forecast.formulas import FourCurves, Points
from rffcurves.forecast.sample import Sample, left_out_sums
from rffcurves.maps.model import Columns
from rffcurves.theory.check import ADDED_TO_MSE, BATCH, BEFORE_REFUSING, Gaps

SMALLEST_BLOCK = 7
RIDGES = np.geomspace(1e-9, 1, 10)
"""The nodes' α/n, as shares of the mean of k(x, x). Under these, the fits would lack the digits."""
CHEAP_ROWS = 1000
"""A larger pilot starts with a few draws, and gets them all only if it looks far off."""
NEAR = 1.5
"""A size within this factor of the kernel's rank is near it."""
RUNS = 4
"""Narrow fits vary the most, so a draw fits up to so many runs of its features."""


def check_forecast(
    sample: Sample,
    K: Array,
    root: Array,
    curves: FourCurves,
    points: Points,
    rng: np.random.Generator,
) -> Columns:
    """Compare the test MSE of `curves` with that of real fits. K = root·rootᵀ is the kernel.

    The columns are copies × points. `real_ratio` is the fits' MSE over the forecast, and has the
    standard error `real_ratio_se`. `gap` is the distance of that ratio from 1, with its noise. It
    is taken at the nodes, so that gaps of opposite signs do not cancel between them.
    """
    m, W = len(K), sample.inputs.width
    # Each size is four times the last, and the widths lie between them, away from the peak.
    sizes = np.array([size for k in range(9, -1, -1) if (size := m // 4**k) >= SMALLEST_BLOCK])
    widths = np.array([2 * (size // 4) for size in sizes[:-1] if size // 2 <= W / 4])
    ridges = RIDGES * K.diagonal().mean()
    by_size, by_width, by_ridge = _weights(points, sizes - 1, widths, ridges, curves.rank)

    # Only the nodes that some point needs are fitted.
    size_at, width_at = np.nonzero(by_size.T @ by_width)
    n, M = sizes[size_at, None] - 1, np.append(widths, W)[width_at, None]
    least = by_ridge.any(axis=0).argmax()
    by_node, by_ridge = by_size[:, size_at] * by_width[:, width_at], by_ridge[:, least:]
    alphas = n * ridges[least:]
    floor = ADDED_TO_MSE * np.mean(sample.clean**2) or 1
    forecast = _forecast_off_peak(curves, Points.of(n, M, alphas)).reshape(-1, *alphas.shape)

    def draw_ratios() -> Array:
        features = sample.inputs.draw(rng, widths[-1])
        if features is None:
            features = root @ rng.standard_normal((root.shape[1], widths[-1]))
        order, errors = rng.permutation(m), []
        for size, width, own_alphas in zip(sizes[size_at], M.ravel(), alphas, strict=True):
            blocks = order[: m - m % size].reshape(-1, size)
            if width <= widths[-1]:
                blocks, F = _dealt(features, blocks, int(width))
                decomposed = _root_of_features(F)
            elif root.shape[1] < size:
                decomposed = _root_of_features(root[blocks])
            else:
                decomposed = _root_of_gram(K[blocks[:, :, None], blocks[:, None]])
            sums = left_out_sums(*decomposed, sample.Y[blocks], sample.clean[blocks], own_alphas)
            errors.append(sums[2].mean(axis=(0, 1)))
        ratios = (floor + np.stack(errors, axis=1)) / (floor + forecast)
        for at in reversed(range(alphas.shape[1] - 1)):  # A NaN takes the next ridge's value.
            np.copyto(ratios[..., at], ratios[..., at + 1], where=np.isnan(ratios[..., at]))
        return np.asarray(ratios)

    def at_points(nodes: Array) -> Array:
        return np.asarray(np.sum(by_node @ nodes * by_ridge, axis=-1))

    draws: list[Array] = []
    for count in (BATCH if m > CHEAP_ROWS else BEFORE_REFUSING, BEFORE_REFUSING):
        draws += [draw_ratios() for _ in range(count - len(draws))]
        ratio, noise = _mean_and_error([at_points(each) for each in draws])
        if not Gaps(np.ones(ratio.size), ratio.ravel(), noise.ravel()).is_far_off:
            break
    node_ratio, node_noise = _mean_and_error(draws)
    gap = at_points(np.hypot(node_ratio - 1, node_noise))
    return {"real_ratio": ratio, "real_ratio_se": noise, "gap": gap}


def _forecast_off_peak(curves: FourCurves, nodes: Points) -> Array:
    """Return the test MSE, or NaN at the peak where n meets the rank, as fits vary too much."""
    columns, (n, M, _) = curves.errors(nodes), nodes
    is_near = (n < NEAR * curves.rank) & (curves.rank < NEAR * np.minimum(n, M))
    interpolates = n < NEAR * columns["degrees_of_freedom"]
    return np.where(is_near & interpolates, np.nan, columns["test_mse"])


def _weights(
    points: Points, sizes: Array, widths: Array, ridges: Array, rank: float
) -> list[Array]:
    """Return the weights of the nodes on each axis, as points × nodes.

    A point that is too large for the nodes shrinks, and keeps its M/n and its α, so that it is
    as near to its peak. The kernel's `rank` cannot shrink, so a point that is past it stays.
    After the `widths` comes one more node: all the features, or the kernel itself.
    """
    n, M, alpha = points
    lesser = np.minimum(n, M)
    shrink = np.where(lesser > rank, 1, np.minimum(widths[-1] / lesser, 1))
    n, M = n * shrink, M * shrink
    axes = (n, sizes), (M, np.r_[widths, 4 * widths[-1]]), (alpha / n, ridges)
    weights = []
    for values, nodes in axes:
        logs = np.log(values.clip(nodes[0], nodes[-1]))
        # Unrounded, a point that lies on a node could call for the next one, which is costlier.
        place = np.interp(logs, np.log(nodes), np.arange(len(nodes))).round(9)
        weights.append(np.maximum(1 - np.abs(place[:, None] - np.arange(len(nodes))), 0))
    return weights


def _dealt(features: Array, blocks: Array, M: int) -> tuple[Array, Array]:
    """Give the blocks runs of M features in turn, and repeat them until each run has had one."""
    runs = min(features.shape[1] // M, RUNS)
    turns = np.arange(max(len(blocks), runs))
    blocks, run = blocks[turns % len(blocks)], turns % runs
    return blocks, features[:, : runs * M].reshape(-1, runs, M)[blocks, run[:, None]] / np.sqrt(M)


def _root_of_features(F: Array) -> tuple[Array, Array]:
    """Return orthogonal columns with the Gram matrix of each block, and their squared norms."""
    if F.shape[1] <= F.shape[2]:
        return _root_of_gram(F @ F.mT)
    values, vectors = np.linalg.eigh(F.mT @ F)
    return F @ vectors, values.clip(0)


def _root_of_gram(grams: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(grams)
    return vectors * np.sqrt(values.clip(0))[:, None], values.clip(0)


def _mean_and_error(draws: list[Array]) -> tuple[Array, Array]:
    return np.mean(draws, axis=0), np.std(draws, axis=0, ddof=1) / np.sqrt(len(draws))
