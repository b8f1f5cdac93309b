"""Stop `make` before it installs anything, if this Python cannot install the pinned versions.

Any Python 3 must be able to run this file, however old it is.
"""

import shutil
import sys
import sysconfig
from pathlib import Path

OLDEST = (3, 11)
# Snakemake needs the package `immutables`, which has no ready-built wheel for a later Python.
NEWEST_WITH_WHEELS = (3, 13)
# The pinned SciPy has none for a later one, and building it takes Fortran and a long time.
NEWEST = (3, 14)
CURE = "Install Python 3.11, 3.12 or 3.13, and name it: make PYTHON=python3.13"


def can_compile() -> bool:
    compiler = (sysconfig.get_config_var("CC") or "cc").split()[0]
    return bool(shutil.which(compiler)) and Path(sysconfig.get_path("include"), "Python.h").exists()


version = sys.version_info[:2]
this = "This is Python " + ".".join(map(str, version))
if version < OLDEST:
    sys.exit(this + ", which is too old for rffcurves. " + CURE)
if version > NEWEST:
    sys.exit(this + ", for which the pinned SciPy has no ready-built wheel. " + CURE)
if version > NEWEST_WITH_WHEELS:
    need = this + ", on which pip must compile Snakemake's dependency `immutables`."
    if not can_compile():
        sys.exit(need + " That needs a C compiler and Python's headers, and one is absent. " + CURE)
    print(need)
