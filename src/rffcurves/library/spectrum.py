"""`gram_spectrum`: the predicted density of the eigenvalues of the features' Gram matrix."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rffcurves.base.arrays import Array
from rffcurves.base.errors import AccuracyWarning, InputError
from rffcurves.base.grid import KERNEL_LIMIT
from rffcurves.base.machine import require_memory
from rffcurves.library import arguments
from rffcurves.maps.model import Function, Gamma, KernelFunction, Model, Samples, resolved
from rffcurves.studies.cost import spectrum_bytes
from rffcurves.studies.spectrum import TOO_FAR, doubts, gram_eigenvalues, kernel_spectrum
from rffcurves.theory.problem import as_linear

MOST_FREQUENCIES = 1e9
"""With more, the density's bumps are too narrow for floating point."""
CHECKED_UP_TO = 10
"""The most features for each row at which real ones are drawn as a check."""


def gram_spectrum(
    X: ArrayLike,
    *,
    n_frequencies: ArrayLike | None = None,
    ratio: ArrayLike | None = None,
    gamma: Gamma = Model.gamma,
    kernel: str | KernelFunction = Model.kernel,
    features: str | Function = Model.features,
    check: bool = True,
) -> pd.DataFrame:
    """Predict the density of the eigenvalues of ΣΣᵀ/n, where Σ holds the features of n rows.

    Its lower edge falls to 0 where there are as many features as rows. That is the phase
    transition, at which the test error peaks.

    Parameters
    ----------
    X : array-like of shape (n, columns)
        The rows, taken as given.
    n_frequencies, ratio, gamma, kernel, features
        As in `kernel_curves`, with N from 1 to 10⁹.
    check : bool
        Whether to hold the density against one draw of real features, at up to three of the N.
        False asks for the formula's density, however far off it is.

    Returns
    -------
    pandas.DataFrame
        The columns are `n_frequencies`, `eigenvalue` and `density`. For each N the eigenvalues
        rise, and the density is 0 at both ends of each gap. So the table can be plotted, or
        integrated by the trapezoid rule, as it is. With fewer features than rows, or a singular
        kernel, the mass is under 1, and the other eigenvalues are 0.

    Raises
    ------
    InputError
        If the check finds a Kolmogorov distance over 0.1. That happens for "cos_sin" at a small
        γ‖x‖², and on rows of very few columns.

    Warns
    -----
    AccuracyWarning
        With the distance, if it is over the usual 0.02.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 50)) / 7
    >>> spectrum = gram_spectrum(X, n_frequencies=[25, 50, 100])
    >>> spectrum.groupby("n_frequencies")["eigenvalue"].min().round(2).tolist()
    [0.02, 0.0, 0.03]
    """
    X = arguments.rows("X", X)
    grid, model = arguments.settings(KERNEL_LIMIT, locals() | {"penalty": 0}, len(X))
    sizes = np.array(grid.n_frequencies)
    if (outside := (sizes < 1) | (sizes > MOST_FREQUENCIES)).any():
        raise InputError(
            f"{'n_frequencies' if ratio is None else 'ratio'} must give an N from 1 to "
            f"{MOST_FREQUENCIES:,.0f}, but gives {sizes[outside][0]:g}."
        )
    if (sizes == sizes.round()).all():
        sizes = sizes.astype(np.int64)
    model = resolved(model, X)
    require_memory(spectrum_bytes(*X.shape), "This spectrum")
    samples, model = as_linear(Samples(X, ()), model)
    X = samples.X
    spectrum = kernel_spectrum(X, model)
    if check and (checked := _sizes_to_check(sizes, len(X) / model.per_frequency)):
        drawn = gram_eigenvalues(X, model, checked, seed=0, run=0)[:, np.newaxis]
        real = dict(zip(checked, drawn, strict=True))
        for doubt in doubts(spectrum, model, real, TOO_FAR):
            raise InputError(f"{doubt} Pass check=False for the formula's density all the same.")
        for doubt in doubts(spectrum, model, real):
            warnings.warn(doubt, AccuracyWarning, stacklevel=2)
    densities = ((N, *spectrum.density(model.per_frequency * N)) for N in sizes)
    tables = (
        pd.DataFrame({"n_frequencies": N, "eigenvalue": x, "density": density})
        for N, x, density in densities
    )
    return pd.concat(tables, ignore_index=True)


def _sizes_to_check(sizes: Array, transition: float) -> list[int]:
    """Return the N that are nearest to the transition, to half of it and to twice it.

    The theory is at its worst there. With far more features it only improves.
    """
    sizes = sizes[sizes <= CHECKED_UP_TO * transition]
    wanted = (transition / 2, transition, 2 * transition) if sizes.size else ()
    return sorted({round(sizes[np.abs(np.log(sizes / N)).argmin()]) for N in wanted})
