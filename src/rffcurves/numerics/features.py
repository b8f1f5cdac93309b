"""Random Fourier features (Rahimi and Recht, 2007), without a 1/√N factor.

The frequencies of a run are one endless sequence, so the features at N are the first columns of
the features at any larger N. Cosine and sine columns alternate to keep it so.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rffcurves.core.model import Model
from rffcurves.numerics.samples import Array, chunks
from rffcurves.numerics.streams import Stream, generator


@dataclass(frozen=True)
class Frequencies:
    W: Array
    phases: Array | None
    """None for cos/sin features."""

    def activate(self, projections: Array) -> Array:
        """Turn `X @ W.T` into features."""
        rows, count = projections.shape
        features = np.empty((rows, count if self.phases is not None else 2 * count))
        # With u = tan(z/2), cos z = 2/(1 + u²) − 1 and sin z = 2u/(1 + u²). One tangent is
        # several times cheaper than a cosine and a sine, and as accurate in absolute terms.
        for part in chunks(rows, 2**14 // max(count, 1)):
            angle = projections[part] if self.phases is None else projections[part] + self.phases
            u = np.tan(0.5 * angle)
            scale = 2 / (1 + u * u)
            if self.phases is None:
                np.subtract(scale, 1, out=features[part, 0::2])
                np.multiply(scale, u, out=features[part, 1::2])
            else:
                np.subtract(scale, 1, out=features[part])
        return features

    def features(self, X: Array) -> Array:
        return self.activate(X @ self.W.T)


def draw_frequencies(
    model: Model, dimension: int, counts: list[int], seed: int, run: int
) -> Iterator[Frequencies]:
    """Yield consecutive blocks of a run's frequencies, one for each of `counts`."""
    rng = generator(seed, Stream.FREQUENCIES, run)
    phase_rng = generator(seed, Stream.PHASES, run)
    for count in counts:
        shape = (count, dimension)
        if model.kernel == "gaussian":
            W = rng.normal(scale=np.sqrt(2 * model.gamma), size=shape)
        elif model.kernel == "laplacian":
            W = model.gamma * rng.standard_cauchy(shape)
        else:
            W = rng.laplace(scale=np.sqrt(model.gamma), size=shape)
        phases = phase_rng.uniform(0, 2 * np.pi, count) if model.features == "phase" else None
        yield Frequencies(W, phases)
