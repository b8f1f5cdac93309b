"""`forecast_curves` and `forecast_from_spectrum`: the errors at any number of training rows."""

# Annotations stay text, so that help() shows "ArrayLike", and not its long expansion.
from __future__ import annotations

from collections.abc import Mapping
from math import inf
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rffcurves.base.arrays import Array, chunks
from rffcurves.base.errors import InputError
from rffcurves.base.grid import FORECAST
from rffcurves.base.keys import PILOT_ROWS, SEED, SMALLEST, checked, tidy
from rffcurves.base.machine import available_memory, require_memory
from rffcurves.base.streams import Stream, generator
from rffcurves.datasets.copies import copy_groups
from rffcurves.experiments.setups import Curves
from rffcurves.forecast import pilots
from rffcurves.forecast.cost import FEWEST
from rffcurves.forecast.formulas import Points, spectrum_curves
from rffcurves.forecast.sample import GivenFeatures, GivenKernel, Inputs, MappedRows, Sample
from rffcurves.library import arguments
from rffcurves.library.curves import table, warn
from rffcurves.maps.model import Columns, Function, Gamma, KernelFunction, Model, Samples
from rffcurves.theory.check import cautions

MOST_PILOTS = 4
PLAIN = Model(features="linear")
"""What counts the features of no known map: there are N of them, and α is nλ/N."""
POINT_BYTES = 1000
ASYMMETRY = 1e-5
"""A kernel matrix may differ from its transpose by this share of its largest entry."""


def forecast_curves(
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_train: ArrayLike,
    n_frequencies: ArrayLike | None = None,
    ratio: ArrayLike | None = None,
    penalty: ArrayLike | None = None,
    alpha: ArrayLike | None = None,
    gamma: Gamma = Model.gamma,
    kernel: str | KernelFunction = Model.kernel,
    features: str | Function = Model.features,
    pilot_rows: int | None = None,
    check: bool = True,
    seed: int = Curves.seed,
) -> pd.DataFrame:
    """Forecast the errors of fits on fresh rows, which may be far more than `X` has.

    Parameters
    ----------
    X, y : array-like
        A random sample of the rows and their targets, as in `theory_curves`.
    n_train : float or sequence of floats
        n, the number of training rows.
    n_frequencies, ratio, penalty, alpha, gamma
        As in `theory_curves`.
    kernel : str or callable
        As in `kernel_curves`. With "precomputed", `X` is the kernel matrix of the rows.
    features : str or callable
        As in `theory_curves`. With "precomputed", each column of `X` is an independent random
        feature of any kind, not yet divided by √N. N may then be more than there are columns.
    pilot_rows : int, optional
        How many rows a pilot decomposes. It reaches fits with up to 0.6 times as many degrees of
        freedom. By default it is 2,000 or all the rows, and doubles, up to 8,000, while that
        brings points in reach. Spare rows make further pilots, up to four, which are averaged.
    check : bool
        Whether to measure the forecast's gap to small real fits. The gap counts in the uncertainty,
        and a forecast that is clearly over 25% off is refused.
    seed : int
        The seed of the pilots' rows and of the check.

    Returns
    -------
    pandas.DataFrame
        A row for each (n, N, penalty) in the order given, with the columns of
        `forecast_from_spectrum`, and `test_mse_uncertainty`, which is one standard error. Points
        out of reach have NaN. The frame's `attrs` hold `features`, `source`, `pilot_rows` and the
        number of `pilots`.

    Raises
    ------
    InputError
        If an argument is not valid, no point is in reach, the check refuses the forecast, or the
        work does not fit in memory.

    Warns
    -----
    AccuracyWarning
        If some points are out of reach, or the kernel is nearly the identity.

    Examples
    --------
    With 20 features, a hundred times the rows would gain little.

    >>> X = np.random.default_rng(0).normal(size=(300, 50)) / 7
    >>> grid = dict(n_train=[300, 30_000], n_frequencies=20, alpha=0.1)
    >>> few, many = forecast_curves(X, np.sign(X[:, 0]), features="relu", **grid)["test_mse"]
    >>> bool(0.9 * few < many < few)
    True
    """
    samples = arguments.samples(X, y, None, None)
    inputs, model = _inputs(samples, gamma, kernel, features)
    axes = _axes(locals(), model or PLAIN)
    points, seed = Points.in_table(axes, model or PLAIN), checked("seed", seed, SEED)
    pilot_rows = None if pilot_rows is None else checked("pilot_rows", pilot_rows, PILOT_ROWS)

    # Given kernels and features of two copies can differ in their last digits.
    groups = copy_groups(samples.X if model else _rounded(samples.X), samples.targets[0])
    order = pilots.pilot_order(groups, generator(seed, Stream.PILOT_ROWS, 0))
    sample, found = Sample(inputs, samples.Y, samples.targets[0].values), list[Columns]()
    while not found or (len(found) < MOST_PILOTS and len(order) >= (pilot_rows or 0)):
        rng, memory = generator(seed, Stream.PILOT_CHECK, len(found)), available_memory()
        pilot_rows, columns = pilots.run_pilot(
            sample, order, points, rng, rows=pilot_rows, check=check, memory=memory
        )
        if np.isnan(columns["test_mse"]).all() and not found:
            raise InputError(pilots.reach_message(columns["rows_needed"], inputs.width < inf))
        found.append(columns)
        order = order[pilot_rows:]

    columns, gaps = pilots.average(found)
    if gaps.is_far_off:
        raise InputError(
            f"{pilots.far_off_message(gaps, axes, columns['rows_needed'])} Use real fits there, as "
            "simulated_curves makes, or pass check=False for the formulas' values all the same."
        )
    beyond = pilots.reach_message(columns["rows_needed"], inputs.width < inf)
    warn([*(cautions(samples, model) if model else []), *filter(None, [beyond])])
    about = {"pilot_rows": pilot_rows, "pilots": len(found)}
    name = model.map.name if model else "precomputed"
    return table(axes, columns, features=name, source=FORECAST, **about)


def forecast_from_spectrum(
    eigenvalues: ArrayLike,
    target_weights: ArrayLike,
    noise: float = 0,
    *,
    n_train: ArrayLike,
    n_frequencies: ArrayLike | None = None,
    ratio: ArrayLike | None = None,
    penalty: ArrayLike | None = None,
    alpha: ArrayLike | None = None,
) -> pd.DataFrame:
    """Forecast the errors of ridge regression on random features of a kernel with a known spectrum.

    Parameters
    ----------
    eigenvalues : sequence of floats
        The kernel's eigenvalues over the population of rows. They add up to the mean of k(x, x).
    target_weights : sequence of floats
        The target's squared coefficient on each eigenfunction.
    noise : float
        The variance of the noise in the training and test targets.
    n_train, n_frequencies, ratio, penalty, alpha
        As in `forecast_curves`. `n_frequencies` is the number of features.

    Returns
    -------
    pandas.DataFrame
        A row for each (n, N, penalty) in the order given. The columns are:

        - `n_train`, `n_frequencies`, `ratio`, `penalty`, and `alpha` if it was given.
        - `train_mse` and `degrees_of_freedom`.
        - `test_mse`, which includes the noise, and is `test_bias_squared` plus `test_variance`.
          That bias is the error of the mean output over the features.
        - `population_bias_squared`, the error of the mean over the features and the training rows.

    Examples
    --------
    >>> k = np.arange(1, 5001)
    >>> grid = dict(n_train=[30, 300, 3000], n_frequencies=300, alpha=1e-6)
    >>> curves = forecast_from_spectrum(k**-2.0, k**-1.6, noise=0.1, **grid)
    >>> int(curves["n_train"][curves["test_mse"].idxmax()])
    300
    """
    values = np.atleast_1d(arguments.numbers("eigenvalues", eigenvalues))
    weights = np.atleast_1d(arguments.numbers("target_weights", target_weights))
    if values.ndim != 1 or not values.size:
        raise InputError("eigenvalues must be a flat sequence of at least one number.")
    if values.min() < 0:
        raise InputError(
            f"eigenvalues must not be negative, but holds {values.min():g}. If that is rounding, "
            "set it to 0."
        )
    values = np.where(values < SMALLEST, 0, values)
    if weights.shape != values.shape:
        raise InputError(
            f"target_weights must have a value for each of the {len(values):,} eigenvalues, but "
            f"its shape is {weights.shape}. Add up the weights of several outputs."
        )
    if weights.min() < 0:
        raise InputError(
            f"target_weights must not be negative, but holds {weights.min():g}. Give the squares "
            "of the target's coefficients."
        )
    if not values.any():
        raise InputError("eigenvalues must hold a positive value, but all are 0.")
    axes, noises = _axes(locals(), PLAIN), np.array([arguments.scalar("noise", noise)])
    columns = spectrum_curves(values, weights, noises).errors(Points.in_table(axes, PLAIN))
    return table(axes, columns, features="precomputed", source=FORECAST)


def _inputs(
    samples: Samples, gamma: object, kernel: object, features: object
) -> tuple[Inputs, Model | None]:
    """Return what `X` stands for, with its model unless it is precomputed."""
    X = samples.X
    is_kernel, is_features = map(arguments.is_precomputed, (kernel, features))
    if hasattr(kernel, "shape"):
        raise InputError('kernel is a matrix. Pass it as X, with kernel="precomputed".')
    if not is_kernel and not is_features:
        model = samples.resolve(arguments.model(gamma, kernel, features))
        return MappedRows(X, model.map), model
    other, default = (features, Model.features) if is_kernel else (kernel, Model.kernel)
    if (gamma, other) != (Model.gamma, default):
        names = ("kernel", "features") if is_kernel else ("features", "kernel")
        raise InputError(f'With {names[0]}="precomputed", leave out gamma and {names[1]}.')
    if is_features:
        if X.shape[1] < FEWEST:
            raise InputError(
                f'With features="precomputed", X needs at least {FEWEST} columns of random '
                f"features, but it has {X.shape[1]}. Draw more."
            )
        return GivenFeatures(X), None
    if len(X) != X.shape[1]:
        raise InputError(
            f'With kernel="precomputed", X must be the square matrix of the kernel between all the '
            f'rows, but its shape is {X.shape}. For features, pass features="precomputed".'
        )
    gap = max(np.abs(X[part] - X[:, part].T).max() for part in chunks(len(X), 256))
    if gap > ASYMMETRY * max(X.max(), -X.min()):
        raise InputError(
            f"The kernel matrix X is not symmetric: it differs from its transpose by up to "
            f"{gap:.3g}. Its rows and its columns must be the same samples, in the same order."
        )
    return GivenKernel(X), None


def _rounded(X: Array) -> Array:
    require_memory(4 * X.size, "Finding the copies in X")
    return np.divide(X, max(X.max(), -X.min()) or 1, out=np.empty(X.shape, np.float32))


def _axes(given: Mapping[str, Any], model: Model) -> Columns:
    """Return the table's first columns, for a public function's `locals()`."""
    rows, grid = arguments.axis("n_train", given["n_train"]), arguments.grid(FORECAST, given, 1)
    if rows.min() < 1:
        raise InputError(f"n_train must be at least 1, but holds {rows.min():g}.")
    require_memory(POINT_BYTES * len(rows) * grid.size, "This forecast")
    n, N = (axis.ravel() for axis in np.meshgrid(rows, grid.n_frequencies, indexing="ij"))
    if given["ratio"] is not None:
        N = np.array([tidy(size) for size in n * N])
    return {"n_train": np.repeat(n, grid.shape[3])} | grid.points(n, N, model.map_class.scale)
