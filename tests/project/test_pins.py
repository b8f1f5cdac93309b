"""The lists of dependencies, and the version numbers, cannot drift apart."""

import re
import runpy
import sys
import tomllib
from contextlib import nullcontext

import pytest
import yaml
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from rffcurves import __version__
from runner import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def pins(*files):
    lines = [line for name in files for line in (ROOT / "envs" / name).read_text().splitlines()]
    return dict(line.split("==") for line in lines if not line.startswith("#"))


def test_the_conda_environment_has_the_pinned_dependencies():
    conda = yaml.safe_load((ROOT / "envs/rffcurves.yaml").read_bytes())
    names = [Requirement(text).name for text in PROJECT["dependencies"]]
    pinned = pins("requirements.txt")
    assert conda["dependencies"][-1]["pip"] == [f"{name}=={pinned[name]}" for name in names]
    assert conda["channels"] == ["conda-forge"]


def test_every_dependency_is_pinned_within_its_range():
    pinned = pins("requirements.txt", "constraints.txt")
    for group in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()):
        for requirement in map(Requirement, group):
            assert pinned[canonicalize_name(requirement.name)] in requirement.specifier


def test_the_citation_has_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_bytes())["version"] == __version__


def test_the_metadata_is_fit_for_pypi():
    metadata = ProjectMetadata(str(ROOT), PluginManager()).core
    assert "CC-BY-SA-3.0" in metadata.license_expression
    assert "src/rffcurves/datasets/shipped/README.md" in metadata.license_files
    assert "# rffcurves" in metadata.readme and not re.search(
        r"\]\((?!https://|#)", metadata.readme
    )


def test_the_readmes_links_start_at_the_repository_once_it_has_an_address():
    for_pypi = runpy.run_path(str(ROOT / "envs/pypi_readme.py"))["for_pypi"]
    text = "![a](a.png) [b](docs/b.md#c) [d](https://d.example)"
    assert for_pypi(text, None) == "a (`a.png`) b (`docs/b.md`) [d](https://d.example)"
    assert for_pypi(text, "R/") == (
        "![a](R/raw/HEAD/a.png) [b](R/blob/HEAD/docs/b.md#c) [d](https://d.example)"
    )


@pytest.mark.parametrize(("minor", "problem"), [(10, "too old"), (13, None), (15, "SciPy")])
def test_a_python_that_cannot_install_the_pins_is_refused(minor, problem, monkeypatch):
    monkeypatch.setattr(sys, "version_info", (3, minor, 0))
    with pytest.raises(SystemExit, match=problem) if problem else nullcontext():
        runpy.run_path(str(ROOT / "envs/check_python.py"))
