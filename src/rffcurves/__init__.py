"""Error curves of ridge regression on random Fourier features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rffcurves.advice.advisor import advise
    from rffcurves.advice.result import Advice
    from rffcurves.core.errors import InputError
    from rffcurves.data.tables import read_table
    from rffcurves.library.curves import (
        corrected_kernel,
        kernel_curves,
        simulated_curves,
        theory_curves,
    )
    from rffcurves.library.images import load_images
    from rffcurves.library.plotting import plot_curves
    from rffcurves.library.ridge import RFFRidge
    from rffcurves.library.ridge_cv import RFFRidgeClassifierCV, RFFRidgeCV

__version__ = "0.1.0"
__all__ = [
    "Advice",
    "InputError",
    "RFFRidge",
    "RFFRidgeCV",
    "RFFRidgeClassifierCV",
    "advise",
    "corrected_kernel",
    "kernel_curves",
    "load_images",
    "plot_curves",
    "read_table",
    "simulated_curves",
    "theory_curves",
]

# Loaded on first use: each workflow job imports this package, and most need no pandas.
_HOMES = {
    "InputError": "core.errors",
    "Advice": "advice.result",
    "RFFRidge": "library.ridge",
    "RFFRidgeCV": "library.ridge_cv",
    "RFFRidgeClassifierCV": "library.ridge_cv",
    "advise": "advice.advisor",
    "load_images": "library.images",
    "plot_curves": "library.plotting",
    "read_table": "data.tables",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rffcurves' has no attribute {name!r}")
    return getattr(import_module(f"rffcurves.{_HOMES.get(name, 'library.curves')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
