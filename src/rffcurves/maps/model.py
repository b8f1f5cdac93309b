"""A model, which names its feature map, and the rows that it is fitted to.

The Snakefile imports this package, so SciPy is imported only inside the functions that use it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np

from rffcurves.base.arrays import Array, Entries, Targets
from rffcurves.base.keys import Choice, Key, WordOr, invalid, positive, truth
from rffcurves.maps.activations import (
    Absolute,
    Erf,
    Gelu,
    Linear,
    Quadratic,
    Relu,
    Sign,
    Tanh,
    UnitStep,
)
from rffcurves.maps.base import FeatureMap, Function, KernelFunction
from rffcurves.maps.fourier import KERNELS, CosSin, Phase
from rffcurves.maps.own import OwnFunction, OwnKernel

MAPS: dict[str, type[FeatureMap]] = {
    each.name: each
    for each in (CosSin, Phase, Linear, Relu, Absolute, Sign, UnitStep, Erf, Quadratic, Tanh, Gelu)
}
"""The config, the docs and tests/maps/test_maps.py all read this list."""
__all__ = ["MAPS", "FeatureMap", "Function", "KernelFunction", "feature_map"]


def feature_map(
    features: str | Function, kernel: str | KernelFunction = "gaussian", gamma: float = 0.5
) -> FeatureMap:
    """Return the map that these settings describe."""
    if callable(kernel):
        return OwnKernel(kernel)
    return OwnFunction(features, gamma) if callable(features) else MAPS[features](gamma, kernel)


METHODS = ("exact", "iterative")
Gamma = float | Literal["scale"]


@dataclass(frozen=True)
class Model:
    gamma: Annotated[
        Gamma,
        Key(
            WordOr("scale", positive),
            "The bandwidth γ of the kernel. An activation's weights have the variance 2γ. `scale` "
            "is 1 / (columns × variance of the rows), as in scikit-learn.",
            "bandwidth γ",
            "γ",
        ),
    ] = 0.5
    kernel: Annotated[
        str | KernelFunction,
        Key(
            Choice(tuple(KERNELS)),
            "The kernel of Fourier features: `gaussian`, `laplacian` or `cauchy`. The theory needs "
            "`gaussian`.",
        ),
    ] = "gaussian"
    features: Annotated[
        str | Function,
        Key(
            Choice(tuple(MAPS)),
            f"The [feature map](library.md#feature-maps): `{'`, `'.join(MAPS)}`.",
        ),
    ] = "cos_sin"
    """This and `kernel` can be functions in the library. A config gives only names."""

    @cached_property
    def map(self) -> FeatureMap:
        """The feature map. Like `bandwidth`, it needs γ as a number."""
        return feature_map(self.features, self.kernel, self.bandwidth)

    @property
    def map_class(self) -> type[FeatureMap]:
        """What is known of the map before γ is."""
        return type(feature_map(self.features, self.kernel))

    @property
    def takes_its_kernel(self) -> bool:
        """Only Fourier features have a choice of named kernels."""
        return callable(self.kernel) or self.kernel == Model.kernel or self.map_class.parts == 2

    @property
    def per_frequency(self) -> int:
        """How many features each of the N frequencies gives."""
        return self.map_class.per_frequency

    @property
    def bandwidth(self) -> float:
        """γ as a number. `resolved` turns "scale" into one before any computation."""
        assert not isinstance(self.gamma, str)
        return self.gamma


def _tolerance(value: object) -> float:
    if not 1e-4 <= (found := positive(value)) < 1:
        raise invalid(value, "Expected a share from 0.0001 to under 1, such as 0.02.")
    return found


@dataclass(frozen=True)
class Solver:
    """How the theory and the kernel limit are computed. A simulation does not depend on this."""

    method: Annotated[
        str,
        Key(Choice(METHODS), "`exact`, or `iterative` for more than a few thousand rows."),
    ] = "exact"
    tolerance: Annotated[
        float,
        Key(_tolerance, "The relative error of the test MSE that the iterative method must reach."),
    ] = 0.02
    check: Annotated[
        bool,
        Key(
            truth,
            "`false` gives a test error that [the check](validity.md) would refuse as far off.",
        ),
    ] = True
    accuracy: Annotated[
        str,
        Key(
            Choice(("full", "rough")),
            "`rough` lets the exact method stop at about three digits, which is faster, and plenty "
            "for a mean over many data draws.",
        ),
    ] = "full"

    @property
    def rough(self) -> bool:
        return self.accuracy == "rough"


Columns = dict[str, Array]
"""Results by name, such as "test_mse". Each is an array over the grid."""


@dataclass(frozen=True)
class TestSets:
    """Test sets that share their targets: the rows `X + scale * noise`, for each of `scales`."""

    X: Array
    targets: Targets
    noise: Array | None = None
    scales: tuple[float, ...] = (0.0,)

    def at(self, scale: float) -> Array:
        return self.X if self.noise is None else self.X + scale * self.noise

    def rows(self) -> Iterator[Array]:
        return map(self.at, self.scales)


@dataclass(frozen=True)
class Samples:
    """The training rows `X` with their targets, and any test sets.

    There is a copy of the training targets for each level of label noise, and a test set for each
    level of input noise. These are the first two axes of a grid, and so of every result.
    """

    X: Array
    targets: tuple[Targets, ...]
    """The copies of the training targets."""
    test: TestSets | None = None

    @property
    def Y(self) -> Array:
        """The training targets, as rows × copies × outputs."""
        return np.stack([copy.values for copy in self.targets], axis=1)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of copies of the targets, and of test sets."""
        return len(self.targets), len(self.test.scales) if self.test else 1

    @property
    def sizes(self) -> tuple[int, int, int, int]:
        """The numbers of training rows, test rows, columns and outputs."""
        n_test = len(self.test.X) if self.test else 0
        return len(self.X), n_test, self.X.shape[1], self.targets[0].outputs

    def resolve(self, model: Model) -> Model:
        return resolved(model, self.X)


def resolved(model: Model, X: Any, weights: Array | None = None) -> Model:
    """Return the model with a number for gamma="scale", from weighted rows that may be sparse."""
    return replace(model, gamma=Entries.of(X, weights).gamma) if model.gamma == "scale" else model


def scale_gamma(X: Array) -> float:
    """Return scikit-learn's gamma="scale": 1 / (columns × the variance of all entries)."""
    return Entries.of(X).gamma


def with_gap(columns: Columns, shares: Array) -> Columns:
    """Add these shares of the test MSE, if there is one, to its uncertainty in quadrature."""
    if "test_mse" not in columns:
        return columns
    gap = shares * np.where(shares > 0, columns["test_mse"], 0)
    return columns | {"test_mse_uncertainty": np.hypot(columns.get("test_mse_uncertainty", 0), gap)}


def take(columns: Columns, points: Array) -> Columns:
    """Pick from each column along its last axis, which runs over grid points."""
    return {name: values[..., points] for name, values in columns.items()}


def join(parts: list[Columns]) -> Columns:
    """Concatenate columns along their last axis, which runs over grid points."""
    return {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}


def stack(parts: list[Columns]) -> Columns:
    """Stack columns along a new first axis."""
    return {name: np.stack([part[name] for part in parts]) for name in parts[0]}
