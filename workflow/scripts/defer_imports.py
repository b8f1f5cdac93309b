"""Load two parts of NumPy only if they are used, which saves a seventh of a job's start.

SciPy's import looks up every name in NumPy, and so would load its Fortran and test tools.
"""

import sys
from importlib.util import LazyLoader, find_spec, module_from_spec

import numpy

for name in ("f2py", "testing"):
    if f"numpy.{name}" not in sys.modules:
        spec = find_spec(f"numpy.{name}")
        spec.loader = LazyLoader(spec.loader)
        module = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(module)
        setattr(numpy, name, module)
