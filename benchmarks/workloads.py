"""The data and the grids that the benchmarks share: MNIST 3 v 7, as in the paper."""

from typing import NamedTuple, TypedDict

import numpy as np

from rffcurves import load_images
from rffcurves.base.arrays import Array

FIGURE_1_RATIOS = np.array([0.25, 0.5, 1, 2])
FIGURE_1_PENALTIES = np.logspace(-4, 2, 25)


class Data(NamedTuple):
    X: Array
    y: Array
    X_test: Array
    y_test: Array


class Grid(TypedDict):
    n_frequencies: Array
    penalty: Array


def mnist(n_train: int, n_test: int, squared_norm: float = 1, *, whole_pool: bool = False) -> Data:
    rows = load_images(
        "mnist",
        classes=(3, 7),
        n_train=n_train,
        n_test=n_test,
        squared_norm=squared_norm,
        pool_size="all" if whole_pool else None,
    )
    return Data(*rows)


def figure_1(n_train: int) -> Grid:
    return Grid(n_frequencies=(FIGURE_1_RATIOS * n_train).astype(int), penalty=FIGURE_1_PENALTIES)


def figure_4(n_train: int) -> Grid:
    """Without N = 0, where there is nothing to solve."""
    ratios = np.r_[np.arange(1, 21) / 20, np.arange(3, 11) / 2]
    return Grid(n_frequencies=np.round(ratios * n_train), penalty=np.array([1e-7, 1e-3, 1, 10]))


def plane(n_train: int, side: int) -> Grid:
    """N/n from 0.01 to 10 and λ from 1e-7 to 100. Both axes start with Figure 1's values."""
    ratios = np.geomspace(0.01, 10, side - len(FIGURE_1_RATIOS))
    penalties = np.geomspace(1e-7, 100, side - len(FIGURE_1_PENALTIES))
    return Grid(
        n_frequencies=np.r_[FIGURE_1_RATIOS, ratios] * n_train,
        penalty=np.r_[FIGURE_1_PENALTIES, penalties],
    )
