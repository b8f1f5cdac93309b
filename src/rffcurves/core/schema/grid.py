"""The grid: the settings at which errors are computed, as every combination of four axes.

n is the number of training rows, N the number of random frequencies, and λ the ridge penalty.
"""

from dataclasses import dataclass, fields, replace
from math import prod
from typing import Annotated

from rffcurves.core.schema.keys import Key
from rffcurves.core.schema.values import axis, tidy

Axis = tuple[float, ...]
Span = tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Every result is an array of this grid's `shape`, with its axes in the order of the fields.

    An axis that the experiment does not use is empty. It counts as one value, 0, in the shape.
    """

    label_noise: Annotated[
        Axis,
        Key(
            axis,
            "An axis of the share of training labels that are replaced by another class at random. "
            "For a numeric target it is the variance of added noise, as a share of the target's. "
            "Test labels stay clean.",
            "label noise",
            "label noise",
        ),
    ] = ()
    noise_variance: Annotated[
        Axis,
        Key(
            axis,
            "An axis of σ². The test rows are then the training rows, with Gaussian noise of "
            "variance σ²/p added to each of their p columns.",
            "noise variance σ²",
            "σ²",
        ),
    ] = ()
    n_frequencies: Annotated[
        Axis,
        Key(
            axis,
            "An axis of N, the number of random frequencies. `ratio` may be given instead. With a "
            "simulation, N is rounded to a whole number.",
            "frequencies N",
            "N",
        ),
    ]
    penalty: Annotated[
        Axis,
        Key(
            axis, "An axis of the ridge penalty λ. 0 gives the minimum-norm fit.", "penalty λ", "λ"
        ),
    ]

    def values(self, name: str) -> Axis:
        return tuple(getattr(self, name)) or (0,)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.values(name)) for name in AXES)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def block(self, spans: tuple[Span, ...]) -> "Grid":
        """Return the part of the grid between a start and a stop on each axis."""
        cuts = zip(AXES, spans, strict=True)
        return replace(self, **{name: getattr(self, name)[slice(*span)] for name, span in cuts})

    def with_dense_penalties(self) -> "Grid":
        """Add penalties for a smooth line, from the smallest positive one to the largest."""
        positive = [value for value in self.penalty if value > 0]
        added = _geometric(positive[0], positive[-1], 121) if positive else []
        return replace(self, penalty=_merged(self.penalty, added))

    def with_dense_sizes(self, transition: float) -> "Grid":
        """Add values of N for a smooth line.

        They are densest around `transition`, the N at which the features just span the kernel,
        because the curves turn sharply there.
        """
        low, high = self.n_frequencies[0], self.n_frequencies[-1]
        if low == high:
            return self
        first = low or self.n_frequencies[1] / 20
        near = [
            transition * (1 + side * gap) for gap in _geometric(0.004, 0.6, 30) for side in (-1, 1)
        ]
        added = [*_geometric(first, high, 90), *near]
        rounded = [transition, *(round(N) if N > 100 else float(f"{N:.3g}") for N in added)]
        inside = [N for N in rounded if low < N < high]
        return replace(self, n_frequencies=_merged(self.n_frequencies, inside))


def _geometric(first: float, last: float, count: int) -> list[float]:
    return [first * (last / first) ** (at / (count - 1)) for at in range(count)]


def _merged(values: Axis, added: list[float]) -> Axis:
    return tuple(sorted({*values, *map(tidy, added)}))


AXES = tuple(field.name for field in fields(Grid))
RATIO = Key(axis, "An axis of N/n, in place of `n_frequencies`.", "N/n", "N/n")
"""Another way to write `n_frequencies`, and a column beside it in every table."""
GRID_COLUMNS = ("n_frequencies", "ratio", "penalty", "noise_variance", "label_noise")
"""The order in which tables and plots take the axes."""
