"""What a caller allows a computation, and how it hears of the progress."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

from rffcurves.base.errors import require_bytes

Progress = Callable[[float], object]
"""Called with each share of the work as it is finished. The shares add up to 1."""


def silent(share: float) -> None:
    """The `Progress` that shows nothing."""


def portion(progress: Progress, size: float) -> Progress:
    """Return the `Progress` of a part of the work, which is a share `size` of the whole."""
    return lambda share: progress(size * share)


@dataclass(frozen=True)
class Budget:
    """What the caller allows a computation, which never asks the machine itself."""

    memory: float = inf
    """The bytes that it may allocate."""
    progress: Progress = silent
    threads: int = 1
    """The threads that it may start, in place of those of the BLAS."""

    def require(self, needed: float, what: str, cure: str = "") -> None:
        require_bytes(needed, self.memory, what, cure)

    def reserve(self, needed: float, what: str, cure: str = "") -> "Budget":
        """Refuse as `require` does, or else return the budget that is left beside those bytes."""
        self.require(needed, what, cure)
        return replace(self, memory=self.memory - needed)
