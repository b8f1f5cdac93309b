"""The choices that define a random feature map, and how its theory is solved."""

from dataclasses import dataclass
from typing import Annotated, Literal

from rffcurves.core.keys import Key
from rffcurves.core.values import Choice, WordOr, invalid, positive

KERNELS = ("gaussian", "laplacian", "cauchy")
WIDTHS = {"cos_sin": 2, "phase": 1}
METHODS = ("exact", "iterative")
Gamma = float | Literal["scale"]


@dataclass(frozen=True)
class Model:
    gamma: Annotated[
        Gamma,
        Key(
            WordOr("scale", positive),
            "The bandwidth γ of the kernel. `scale` is 1 / (columns × variance of the rows), as "
            "in scikit-learn.",
            "bandwidth γ",
            "γ",
        ),
    ] = 0.5
    kernel: Annotated[
        str,
        Key(Choice(KERNELS), "`gaussian`, `laplacian` or `cauchy`. The theory needs `gaussian`."),
    ] = "gaussian"
    features: Annotated[
        str,
        Key(
            Choice(tuple(WIDTHS)),
            "`cos_sin` for a cosine and a sine of each frequency, or `phase` for scikit-learn's "
            "one cosine with a random phase.",
        ),
    ] = "cos_sin"

    @property
    def width(self) -> int:
        """How many features each frequency gives.

        N frequencies give width · N features. The test error peaks where that equals the number of
        training rows, which the paper calls the phase transition.
        """
        return WIDTHS[self.features]

    @property
    def bandwidth(self) -> float:
        """γ as a number. `Samples.resolve` turns "scale" into one before any computation."""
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
    rough: bool = False
    """Whether the exact method may stop at about five digits, which is plenty for a mean over many
    data draws. It is no config key: a paper's protocol sets it."""
