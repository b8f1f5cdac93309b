import os
from pathlib import Path

import pytest
from hypothesis import settings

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
