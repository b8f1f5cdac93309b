"""The lists of dependencies, and the version numbers, cannot drift apart."""

import tomllib

import yaml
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
