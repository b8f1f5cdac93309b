import shutil

import pytest

from runner import configure, snakemake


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
