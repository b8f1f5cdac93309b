"""The Gaussian error linear unit."""

import numpy as np

from rffcurves.core.maps.base import Array
from rffcurves.core.maps.series import Series


class Gelu(Series):
    name, formula = "gelu", "z Φ(z), where Φ is the standard normal distribution function"

    def activate(self, projections: Array) -> Array:
        from scipy.special import ndtr

        return np.asarray(projections * ndtr(projections))
