"""The choices that define a random feature map, and how its theory is solved."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from rffcurves.core.maps import MAPS, FeatureMap, Function, KernelFunction, feature_map
from rffcurves.core.maps.fourier import KERNELS
from rffcurves.core.schema.keys import Key
from rffcurves.core.schema.values import Choice, WordOr, invalid, positive, truth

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
        """γ as a number. `samples.resolved` turns "scale" into one before any computation."""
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
            "`false` gives the theory's test error even where [its check](validity.md) finds it "
            "far off, which is otherwise refused.",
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
