import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from runner import configure, snakemake

# The tests run side by side, one on each core. A BLAS reads these when NumPy is first imported.
for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM"):
    os.environ[f"{library}_THREADS"] = "1"

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def full_data():
    """The folder with the full image sets, laid out as `data_dir` expects."""
    folder = os.environ.get("RFFCURVES_DATA_DIR")
    if not folder:
        pytest.skip("needs the full image sets: set RFFCURVES_DATA_DIR")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A folder in which the small experiment was built on one core. Do not change it."""
    folder = configure(tmp_path_factory.mktemp("built"))
    snakemake(folder, cores=1)
    return folder


@pytest.fixture
def copy(built, tmp_path):
    """The same, to change."""
    return shutil.copytree(built, tmp_path / "copy")
