"""Error curves of ridge regression on random features."""

import sys

import lazy_loader

from rffcurves.migrations import OldModules

__version__ = "0.4.0"

# The public names are in __init__.pyi, and each is imported when it is first used. Every job of the
# workflow imports this package, and most would otherwise wait for pandas and scikit-learn in vain.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

sys.meta_path.append(OldModules())
