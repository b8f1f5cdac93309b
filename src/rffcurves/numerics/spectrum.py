"""The eigenvalues of ΣΣᵀ/n on given rows: as predicted, and as real features have them."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg import eigvalsh

from rffcurves.core.blocks import chunks
from rffcurves.core.errors import InputError
from rffcurves.core.schema.model import Model
from rffcurves.core.targets import Array
from rffcurves.numerics.density import EigenvalueLaw
from rffcurves.numerics.features import draw_frequencies
from rffcurves.numerics.kernels import kernel_between, require_exact_size, rounding_level
from rffcurves.numerics.linalg import add_gram

BLOCK = 1024
FAR = 0.02
"""A density whose Kolmogorov distance from real eigenvalues is over this gets a warning."""
TOO_FAR = 0.1
"""Over this, the library refuses it."""
BY_CHANCE = 10
"""But one draw may put this many eigenvalues on the wrong side of any point."""


def kernel_spectrum(X: Array, model: Model) -> EigenvalueLaw:
    """Return the spectrum of one feature's kernel.

    Cosines and sines are pooled, as if each had half of the kernel. That is an approximation.
    """
    require_exact_size(len(X))
    values = eigvalsh(kernel_between(model.map, X, X).T, overwrite_a=True, check_finite=False)
    if not (e := values[values > rounding_level(values)]).size:
        raise InputError("Every feature is 0 on these rows, so there is no spectrum. Check them.")
    return EigenvalueLaw(e / e[-1], e[-1] * model.map.scale / model.per_frequency, len(X))


def gram_eigenvalues(X: Array, model: Model, sizes: Sequence[int], seed: int, run: int) -> Array:
    """Return the n rising eigenvalues of one run's ΣΣᵀ/n, for each of the rising `sizes` N."""
    n, found = len(X), []
    steps = [
        [part.stop - part.start for part in chunks(step, BLOCK)] for step in np.diff([0, *sizes])
    ]
    blocks = draw_frequencies(model, X.shape[1], [N for step in steps for N in step], seed, run)
    gram = np.zeros((n, n), order="F")
    for step in steps:
        for _ in step:
            gram = add_gram(gram, next(blocks).features(X).T)
        found.append(eigvalsh(gram, check_finite=False) / n)
    return np.array(found)


def doubts(
    spectrum: EigenvalueLaw, model: Model, real: Mapping[int, Array], over: float = FAR
) -> list[str]:
    """Say if the density is `over` so far from the `real` eigenvalues: runs × n at each N."""
    distances = {N: spectrum.distance(model.per_frequency * N, runs) for N, runs in real.items()}
    worst = max(distances, key=lambda N: distances[N])
    if distances[worst] <= max(over, BY_CHANCE / spectrum.n):
        return []
    cause = "The theory needs rows that vary in many directions."
    if model.per_frequency == 2:
        cause += (
            " It also pools the cosines with the sines, which are very unequal where γ‖x‖² is "
            'under about 0.1: use a larger gamma, or features="phase".'
        )
    return [
        f"The predicted density is off for these rows: at N = {worst:,}, its Kolmogorov distance "
        f"from the eigenvalues of real features is {distances[worst]:.2f}, where {FAR} or less is "
        f"usual. {cause}"
    ]
