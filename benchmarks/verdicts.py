"""Checking that results are equal, and printing a figure beside its target."""

import numpy as np
from numpy.typing import ArrayLike

ZERO = 1e-12
"""Errors under this count as zero."""


def require_equal(what: str, ours: ArrayLike, theirs: ArrayLike, tolerance: float) -> float:
    """Return the largest relative gap, or stop: the time of a wrong result means nothing."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    differ = ~np.isclose(ours, theirs, rtol=0, atol=0, equal_nan=True)
    differ &= ~(np.maximum(np.abs(ours), np.abs(theirs)) < ZERO)
    ours, theirs = ours[differ], theirs[differ]
    gap = float(np.max(np.abs(ours - theirs) / np.maximum(np.abs(theirs), ZERO), initial=0))
    if not gap <= tolerance:
        raise SystemExit(f"{what} differs by {gap:.1e}, and {tolerance:.0e} is allowed.")
    return gap


def note(text: str) -> None:
    print(f"        {text}", flush=True)


def verdict(met: bool, text: str, target: str) -> None:
    print(f"{'met   ' if met else 'MISSED'}  {text} [target: {target}]", flush=True)
