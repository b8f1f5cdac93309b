"""The feature maps. Each is a `FeatureMap` in a file of its own, and is listed once, in `MAPS`.

The config, the docs' table and the tests of tests/core/test_maps.py all read that list. A new
activation needs only `activate`, as in `tanh`. A closed form of its kernel is optional.

The Snakefile imports this package, so SciPy is imported only inside the functions that use it.
"""

from rffcurves.core.maps.absolute import Absolute
from rffcurves.core.maps.base import FeatureMap, Function, KernelFunction
from rffcurves.core.maps.erf import Erf
from rffcurves.core.maps.fourier import CosSin, Phase
from rffcurves.core.maps.gelu import Gelu
from rffcurves.core.maps.linear import Linear
from rffcurves.core.maps.own_function import OwnFunction
from rffcurves.core.maps.own_kernel import OwnKernel
from rffcurves.core.maps.quadratic import Quadratic
from rffcurves.core.maps.relu import Relu
from rffcurves.core.maps.sign import Sign
from rffcurves.core.maps.step import Step
from rffcurves.core.maps.tanh import Tanh

MAPS: dict[str, type[FeatureMap]] = {
    each.name: each
    for each in (CosSin, Phase, Linear, Relu, Absolute, Sign, Step, Erf, Quadratic, Tanh, Gelu)
}
__all__ = ["MAPS", "FeatureMap", "Function", "KernelFunction", "feature_map"]


def feature_map(
    features: str | Function, kernel: str | KernelFunction = "gaussian", gamma: float = 0.5
) -> FeatureMap:
    """Return the map that these settings describe."""
    if callable(kernel):
        return OwnKernel(kernel)
    return OwnFunction(features, gamma) if callable(features) else MAPS[features](gamma, kernel)
