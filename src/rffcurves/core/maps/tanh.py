"""The hyperbolic tangent."""

import numpy as np

from rffcurves.core.maps.base import Array
from rffcurves.core.maps.series import Series


class Tanh(Series):
    name, formula, bound = "tanh", "tanh z", 1.0

    def activate(self, projections: Array) -> Array:
        return np.asarray(np.tanh(projections, out=projections))
