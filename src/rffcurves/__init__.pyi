# ruff: noqa: TID252 (lazy_loader reads only relative imports)
from .advice.advisor import advise as advise
from .advice.answer import Advice as Advice
from .base.errors import AccuracyWarning as AccuracyWarning
from .base.errors import InputError as InputError
from .estimators.ridge import RFFRidge as RFFRidge
from .estimators.ridge_cv import RFFRidgeClassifierCV as RFFRidgeClassifierCV
from .estimators.ridge_cv import RFFRidgeCV as RFFRidgeCV
from .library.curves import corrected_kernel as corrected_kernel
from .library.curves import kernel_curves as kernel_curves
from .library.curves import simulated_curves as simulated_curves
from .library.curves import theory_curves as theory_curves
from .library.curves import theory_outputs as theory_outputs
from .library.forecast import forecast_curves as forecast_curves
from .library.forecast import forecast_from_spectrum as forecast_from_spectrum
from .library.images import load_images as load_images
from .library.plotting import plot_curves as plot_curves
from .library.spectrum import gram_spectrum as gram_spectrum
from .tables.matching import MatchColumns as MatchColumns
from .tables.read import Table as Table
from .tables.read import read_table as read_table

__version__: str
__all__: list[str]
