"""The whole config: the shipped defaults, the user's overrides, and what to build.

Snakemake's own merge would put a user's `ratio` beside a default `n_frequencies`, and mix two
ranges into one. So the Snakefile hands over the overrides alone, and they are merged here.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from rffcurves.config.experiment import Experiment, dataset_name, resolve
from rffcurves.config.inheritance import Definition, check_name, inherit, overlay, unroll
from rffcurves.config.validation import normalise, validate, without_nulls
from rffcurves.core.catalogue import DATASETS, extract_covers
from rffcurves.core.errors import ConfigError, InputError, suggest
from rffcurves.core.locations import WORKFLOW
from rffcurves.report.audit.shipped import SHIPPED


@dataclass(frozen=True)
class Config:
    experiments: dict[str, Experiment]
    build: list[str]
    data_source: str
    data_dir: str | None
    mirrors: dict[str, list[str]]
    warnings: list[str]

    def image_source(self, name: str) -> str:
        """Say where an experiment's images come from: download, data_dir or extract."""
        if self.data_source == "download":
            return "download"
        if self.data_dir:
            return "data_dir"
        settings = self.experiments[name].settings
        size = None if settings["pool_size"] == "all" else settings["pool_size"]
        covered = extract_covers(settings["dataset"], settings["split"], settings["classes"], size)
        return "extract" if covered else "download"


def load_config(overrides: Mapping[str, Any], defaults: Path = WORKFLOW / "config.yaml") -> Config:
    schema = _read_yaml(WORKFLOW / "workflow" / "schemas" / "config.schema.yaml")
    merged: dict[str, Any] = {}
    definitions: dict[str, Definition] = {}
    for layer in (_read_yaml(defaults), overrides):
        layer = without_nulls(normalise(layer))
        validate(layer, schema, "config")
        for name, definition in layer.pop("experiments", {}).items():
            check_name(name)
            validate(without_nulls(definition), schema, "experiment", f"experiments.{name}")
            # A definition that extends another experiment starts from that one alone.
            base = {} if definition.get("extends") else definitions.get(name, {})
            definitions[name] = overlay(base, definition)
        merged |= layer

    experiments: dict[str, Experiment] = {}
    members: dict[str, list[str]] = {}
    for name in definitions:
        for member, definition in unroll(name, inherit(name, definitions)):
            check_name(member)
            if member.lower() in map(str.lower, experiments):
                raise ConfigError("experiments", f"two are called {member!r}. Rename one.")
            definition = without_nulls(definition)
            validate(definition, schema, "experiment", f"experiments.{name}")
            try:
                experiments[member] = resolve(member, definition, merged.get("seed", 0))
            except ConfigError as error:
                raise InputError(f"experiments.{member}.{error}") from None
            members.setdefault(name, []).append(member)

    build = _select(merged.get("build", list(members)), members, experiments)
    left_out = [n for n in members if n not in SHIPPED and not set(members[n]) & set(build)]
    return Config(
        experiments=experiments,
        build=build,
        data_source=merged.get("data_source", "auto"),
        data_dir=merged.get("data_dir"),
        mirrors=_mirrors(merged.get("mirrors", {})),
        warnings=[
            f"The experiment {name} is defined but not listed in build. To build it by default, "
            f"add it: build: [{name}]"
            for name in left_out
        ],
    )


def _read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path} as YAML in UTF-8: {error}") from None


def _select(
    wanted: str | list[str], members: dict[str, list[str]], experiments: dict[str, Experiment]
) -> list[str]:
    build: list[str] = []
    for name in map(str.strip, wanted.split(",") if isinstance(wanted, str) else wanted):
        if name not in members and name not in experiments:
            raise ConfigError(
                "build", f"no experiment is called {name!r}. {suggest(name, members)}"
            )
        build += members.get(name, [name])
    for name in build:
        if (file := experiments[name].file) and not file.is_file():
            raise ConfigError(
                f"experiments.{name}.dataset",
                f"there is no file {file.absolute()}. Relative paths start in the working folder.",
            )
    return list(dict.fromkeys(build))


def _mirrors(given: dict[str, str | list[str]]) -> dict[str, list[str]]:
    mirrors = {}
    for key, urls in given.items():
        if (name := dataset_name(key)) is None:
            raise ConfigError(f"mirrors.{key}", f"unknown dataset. {suggest(key, DATASETS)}")
        mirrors[name] = [urls] if isinstance(urls, str) else urls
    return mirrors
