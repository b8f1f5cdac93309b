"""Error curves of ridge regression on random features."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rffcurves.advice.advisor import advise
    from rffcurves.advice.result import Advice
    from rffcurves.base.errors import AccuracyWarning, InputError
    from rffcurves.estimators.ridge import RFFRidge
    from rffcurves.estimators.ridge_cv import RFFRidgeClassifierCV, RFFRidgeCV
    from rffcurves.library.curves import (
        corrected_kernel,
        kernel_curves,
        simulated_curves,
        theory_curves,
        theory_outputs,
    )
    from rffcurves.library.images import load_images
    from rffcurves.library.plotting import plot_curves
    from rffcurves.library.spectrum import gram_spectrum
    from rffcurves.tables.matching import MatchColumns
    from rffcurves.tables.read import read_table

__version__ = "0.4.0"
__all__ = [
    "AccuracyWarning",
    "Advice",
    "InputError",
    "MatchColumns",
    "RFFRidge",
    "RFFRidgeCV",
    "RFFRidgeClassifierCV",
    "advise",
    "corrected_kernel",
    "gram_spectrum",
    "kernel_curves",
    "load_images",
    "plot_curves",
    "read_table",
    "simulated_curves",
    "theory_curves",
    "theory_outputs",
]

# A public name is imported from its module when it is first used. Each workflow job imports this
# package, and most jobs would otherwise wait for pandas and scikit-learn without needing them.
_HOMES = {
    "AccuracyWarning": "base.errors",
    "Advice": "advice.result",
    "InputError": "base.errors",
    "MatchColumns": "tables.matching",
    "RFFRidge": "estimators.ridge",
    "RFFRidgeCV": "estimators.ridge_cv",
    "RFFRidgeClassifierCV": "estimators.ridge_cv",
    "advise": "advice.advisor",
    "corrected_kernel": "library.curves",
    "gram_spectrum": "library.spectrum",
    "kernel_curves": "library.curves",
    "load_images": "library.images",
    "plot_curves": "library.plotting",
    "read_table": "tables.read",
    "simulated_curves": "library.curves",
    "theory_curves": "library.curves",
    "theory_outputs": "library.curves",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rffcurves' has no attribute {name!r}")
    return getattr(import_module(f"rffcurves.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
