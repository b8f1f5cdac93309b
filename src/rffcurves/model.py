"""The choices that define a random feature map."""

from dataclasses import dataclass

KERNELS = ("gaussian", "laplacian", "cauchy")
WIDTHS = {"cos_sin": 2, "phase": 1}


@dataclass(frozen=True)
class Model:
    gamma: float = 0.5
    kernel: str = "gaussian"
    features: str = "cos_sin"

    @property
    def width(self) -> int:
        """Features a frequency. The phase transition is at width · N = n."""
        return WIDTHS[self.features]
