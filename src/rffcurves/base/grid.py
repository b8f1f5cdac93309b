"""The shape of a table of results: the axes of its grid, its sources and its columns.

n is the number of training rows, N the number of random frequencies, and λ the ridge penalty. Each
row of results comes from one of four *sources*:

- The theory predicts the errors of ridge regression on random features, without fitting it.
- The simulation draws the features and fits it.
- The kernel limit is kernel ridge regression, which the fit approaches as N grows.
- The forecast averages over the training rows too, and so holds at any n.

The theory and the kernel limit are together called the *predictions*.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from math import inf, prod
from typing import Annotated

import numpy as np

from rffcurves.base.arrays import Array
from rffcurves.base.keys import Key, axis, sizes, tidy

Axis = tuple[float, ...]
Span = tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Every result is an array of this grid's `shape`, with its axes in the order of the fields.

    An axis that the experiment does not use is empty. It counts as one value, 0, in the shape.
    The last axis, the *ridge*, is either `penalty` or `alpha`.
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
            sizes,
            "An axis of N, the number of random frequencies. `ratio` may be given instead. With a "
            "simulation, N is rounded to a whole number. With `alpha` it may be `inf`, which the "
            "simulation leaves out.",
            "frequencies N",
            "N",
        ),
    ]
    penalty: Annotated[
        Axis,
        Key(
            axis,
            "An axis of the ridge penalty λ. 0 gives the minimum-norm fit. Give this or `alpha`.",
            "penalty λ",
            "λ",
        ),
    ] = ()
    alpha: Annotated[
        Axis,
        Key(
            axis,
            "An axis of [scikit-learn's α](forecast.md#penalties), in place of `penalty`. `plot` "
            "and `dense` take it where they take `penalty`.",
            "ridge α",
            "α",
        ),
    ] = ()

    @property
    def ridge(self) -> str:
        return "alpha" if self.alpha else "penalty"

    @property
    def axes(self) -> tuple[str, ...]:
        return (*AXES[:3], self.ridge)

    def values(self, name: str) -> Axis:
        return tuple(getattr(self, name)) or (0,)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.values(name)) for name in self.axes)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def block(self, spans: tuple[Span, ...]) -> "Grid":
        """Return the part of the grid between a start and a stop on each axis."""
        cuts = zip(self.axes, spans, strict=True)
        return replace(self, **{name: getattr(self, name)[slice(*span)] for name, span in cuts})

    def points(self, n: Array | float, N: Array | Axis, scale: float) -> dict[str, Array]:
        """Return the first columns of a table, with each value of the ridge at each pair (n, N).

        `scale` is the feature map's. With `alpha` there is a column `penalty` too.
        """
        ridges = np.array(self.values(self.ridge), dtype=float)
        n, N = (np.repeat(each, len(ridges)) for each in np.broadcast_arrays(n, np.array(N, float)))
        ridges = np.resize(ridges, len(N))
        found = {"n_frequencies": N, "ratio": N / n, "penalty": ridges}
        if self.alpha:  # λ is 0 wherever α is, even at N = ∞.
            found |= {"penalty": np.where(ridges > 0, N, 0) * scale * ridges / n, "alpha": ridges}
        return found

    def with_dense_ridge(self) -> "Grid":
        """Add values for a smooth line, from the smallest positive one to the largest."""
        values = self.values(self.ridge)
        positive = [value for value in values if value > 0]
        added = np.geomspace(positive[0], positive[-1], 121) if positive else np.empty(0)
        return replace(self, **{self.ridge: tuple(sorted({*values, *map(tidy, added)}))})


def denser(values: Axis, transitions: Collection[float], count: int = 90) -> Axis:
    """Add sizes between the rising `values`, for a smooth line.

    They are densest around the `transitions`, because the curves turn sharply there.
    """
    finite = [value for value in values if value < inf]
    if len(finite) < 2:
        return values
    low, high = finite[0], finite[-1]
    near = np.outer([*transitions], 1 + np.outer([-1, 1], np.geomspace(0.004, 0.6, 30))).ravel()
    added = [*np.geomspace(low or finite[1] / 20, high, count), *near[near < inf]]
    rounded = [
        *transitions,
        *(round(size) if size > 100 else float(f"{size:.3g}") for size in added),
    ]
    return tuple(sorted({*values, *(tidy(size) for size in rounded if low < size < high)}))


def ridge_of(columns: Collection[Hashable]) -> str:
    """Return the ridge of a table. One that has `alpha` has `penalty` only for reference."""
    return "alpha" if "alpha" in columns else "penalty"


def axes_of(columns: Collection[Hashable]) -> list[str]:
    """Return the columns of a table that are the axes of its grid."""
    return [name for name in (*AXES[:3], ridge_of(columns)) if name in columns]


AXES = ("label_noise", "noise_variance", "n_frequencies", "penalty", "alpha")
RIDGES = AXES[3:]
RATIO = Key(sizes, "An axis of N/n, in place of `n_frequencies`.", "N/n", "N/n")
"""Another way to write `n_frequencies`, and a column beside it in every table."""
GRID_COLUMNS = ("n_frequencies", "ratio", "alpha", "penalty", "noise_variance", "label_noise")
"""The order in which tables and plots take the axes."""


def longest_axis(values: Mapping[str, Sized], last: Collection[str] = ()) -> str:
    """Choose a figure's x axis: the first with the most values, and not in `last` if possible."""
    return max(values, key=lambda name: (name not in last, len(values[name])))


def suitable_scale(values: Sequence[float]) -> str:
    """Choose "log" for sorted values that span a factor of ten and are not evenly spaced."""
    values = [value for value in values if value < inf]
    positive = [value for value in values if value > 0]
    wide = positive and positive[-1] > 0.999 * 10 * positive[0]
    even = len(values) > 4 and values[len(values) // 2] > 0.3 * values[-1]
    return "log" if wide and not even else "linear"


SOURCES = ("theory", "simulation", "kernel_limit", "forecast")
THEORY, SIMULATION, KERNEL_LIMIT, FORECAST = SOURCES
ON_GIVEN_ROWS = (THEORY, SIMULATION, KERNEL_LIMIT)
NO_ERROR_RATE = "A forecast has no error rate, only squared errors such as test_mse."
MSE = "mean squared error"


@dataclass(frozen=True)
class Quantity:
    """A column of results, declared once for the tables, the plots and the docs."""

    label: str
    meaning: str
    sources: tuple[str, ...] = (THEORY,)
    unit: str = ""
    """Quantities with the same unit can share a panel."""
    needs_classes: bool = False
    needs_outputs: bool = False
    """Whether a simulation can give it too, but only by keeping each run's test outputs."""
    in_library: bool = True
    """Whether the library's functions return it. The workflow's tables always have it."""


QUANTITIES = {
    "train_mse": Quantity(
        "train MSE",
        "The squared error, summed over the outputs and averaged over the training rows.",
        SOURCES,
        MSE,
    ),
    "test_mse": Quantity("test MSE", "The same on the test rows.", SOURCES, MSE),
    "test_error_rate": Quantity(
        "test error rate",
        "The share of test rows that are misclassified. A tie counts as a random guess among the "
        "classes that tie.",
        ON_GIVEN_ROWS,
        "error rate",
        needs_classes=True,
    ),
    "delta": Quantity(
        r"$\delta$",
        "The theory divides the kernel by 1 + δ. Fourier features have the next two instead.",
        unit="δ",
    ),
    "delta_cos": Quantity(
        r"$\delta_\mathrm{cos}$",
        "δ of the cosine features: the theory divides their part of the kernel by 1 + δ.",
        unit="δ",
    ),
    "delta_sin": Quantity(r"$\delta_\mathrm{sin}$", "The same for the sine features.", unit="δ"),
    "det_omega_inv": Quantity(
        "det Ω⁻¹",
        "The determinant of the theory's Ω⁻¹. The test error peaks where it nears 0.",
    ),
    "test_bias_squared": Quantity(
        "squared bias",
        "The test MSE of the mean output over all draws of the frequencies.",
        (THEORY, FORECAST),
        MSE,
        needs_outputs=True,
    ),
    "test_variance": Quantity(
        "variance",
        "The test MSE less the squared bias.",
        (THEORY, FORECAST),
        MSE,
        needs_outputs=True,
    ),
    "population_bias_squared": Quantity(
        "squared bias over rows",
        "The test MSE of the mean output over the frequencies and the training rows. This is the "
        "bias of most papers.",
        (FORECAST,),
        MSE,
    ),
    "penalty_delta": Quantity(
        r"$\lambda\delta$", "λδ, which stays finite at λ = 0.", unit="λδ", in_library=False
    ),
    "penalty_delta_cos": Quantity(
        r"$\lambda\delta_\mathrm{cos}$", "λδ of the cosine part.", unit="λδ", in_library=False
    ),
    "penalty_delta_sin": Quantity(
        r"$\lambda\delta_\mathrm{sin}$", "λδ of the sine part.", unit="λδ", in_library=False
    ),
    "train_error_rate": Quantity(
        "train error rate",
        "The share of training rows that are misclassified.",
        (SIMULATION, KERNEL_LIMIT),
        "error rate",
        needs_classes=True,
    ),
    "coef_norm": Quantity(
        "norm of the weights",
        "√N times the norm of the weights, or √(N/2) times for `phase`. As N grows, it tends to "
        "the norm of the kernel ridge fit.",
        ON_GIVEN_ROWS,
    ),
    "test_mse_uncertainty": Quantity(
        "uncertainty of the test MSE",
        "Any clear gap that the theory's check found in `test_mse`, together with the iterative "
        "method's estimated error. For a forecast, one standard error.",
        (THEORY, KERNEL_LIMIT, FORECAST),
    ),
    "degrees_of_freedom": Quantity(
        "degrees of freedom",
        "The trace of the matrix that takes the targets to the fitted values.",
        (THEORY, FORECAST),
    ),
    "effective_penalty": Quantity(
        "effective penalty",
        "The λ at which the kernel limit gives the fits' mean output. Few features act as more "
        "ridge.",
    ),
    "kernel_rank": Quantity(
        "rank of the kernel",
        "The rank of the training rows' kernel, which is the N of the transition. Fourier features "
        "lack this column.",
    ),
}
