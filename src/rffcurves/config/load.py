"""The whole config: the shipped defaults, the user's overrides, and what to build.

Snakemake's own merge would put a user's `ratio` beside a default `n_frequencies`, and mix two
ranges into one. So each file and each `--config` word is a layer of its own, merged here.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Annotated, Any

from rffcurves.config import sweeps
from rffcurves.config.definitions import (
    Definition,
    Mistakes,
    experiment_readers,
    mapping,
    read_keys,
    without_nulls,
)
from rffcurves.config.documents import read_file, read_words
from rffcurves.config.experiments import experiments_of
from rffcurves.config.images import dataset_name
from rffcurves.config.inheritance import build_on, inherit
from rffcurves.config.published import Original, RowCounter, read_published
from rffcurves.core.catalogue import DATASETS
from rffcurves.core.errors import InputError, suggest
from rffcurves.core.locations import WORKFLOW
from rffcurves.core.schema.data import File, Images, Portion
from rffcurves.core.schema.experiment import Experiment
from rffcurves.core.schema.keys import Key, own_keys
from rffcurves.core.schema.setups import data_of
from rffcurves.core.schema.values import BadValue, Choice, ListOf, Whole, invalid, text

# A name becomes a folder and a file, and stands in Snakemake's patterns and in the report.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,149}")


def _names(value: object) -> tuple[str, ...]:
    listed = value.split(",") if isinstance(value, str) else value
    return tuple(name.strip() for name in ListOf(text)(listed))


def _mirrors(value: object) -> dict[str, tuple[str, ...]]:
    mirrors = {}
    for key, urls in mapping(value, "{mnist: [URL, URL]}").items():
        if (name := dataset_name(key)) is None:
            raise BadValue(f"unknown dataset. {suggest(key, DATASETS)}", key)
        mirrors[name] = ListOf(text)(urls)
        if not all(re.match("https?://", url) for url in mirrors[name]):
            raise BadValue(str(invalid(urls, "Expected http or https URLs.")), key)
    return mirrors


@dataclass(frozen=True, kw_only=True)
class Config:
    title: Annotated[str | None, Key(text, "The report's title.")] = None
    seed: Annotated[int, Key(Whole(0, inf), "Fixes every random draw.")] = 0
    build: Annotated[
        tuple[str, ...],
        Key(_names, "The experiments to build. One of your own that is left out gets a warning."),
    ]
    data_source: Annotated[
        str, Key(Choice(("auto", "download")), "`auto`, or `download` to ignore local images.")
    ] = "auto"
    data_dir: Annotated[str | None, Key(text, "A folder with your copy of the image sets.")] = None
    mirrors: Annotated[
        Mapping[str, tuple[str, ...]] | None,
        Key(_mirrors, "URLs to download from, for each image set."),
    ] = None
    experiments: Annotated[
        Mapping[str, Experiment],
        Key(
            partial(mapping, example="{mine: {extends: fig04_double_descent}}"),
            "Definitions by name. A name has up to 150 letters, digits, `_` and `-`.",
        ),
    ]
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The names of each definition's experiments. A sweep that is not joined gives several."""
    unjudged: tuple[str, ...] = ()
    """The definitions that lost their `published`, because a later layer changed them."""

    def image_source(self, images: Images, portion: Portion) -> str:
        if self.data_source == "download":
            return "download"
        return images.source(portion, has_data_dir=bool(self.data_dir))

    def left_out(self) -> list[str]:
        """Return the definitions of which no experiment is built."""
        built = set(self.build)
        return [name for name, members in self.groups.items() if built.isdisjoint(members)]


def layers_of(files: Sequence[str | Path], words: Sequence[str]) -> list[dict[str, Any]]:
    """Return the user's overrides, from the values of `--configfile` and `--config`."""
    return [*map(read_file, files), *read_words(words)]


def load_config(
    *layers: Mapping[str, Any],
    defaults: Path = WORKFLOW / "config.yaml",
    count_rows: RowCounter | None = None,
) -> Config:
    """Merge the layers over the defaults. One InputError names every mistake that is found."""
    mistakes = Mistakes()
    readers = {name: each.key.read for name, each in own_keys(Config).items()}
    top: Definition = {}
    written = _Written(count_rows)
    for layer in (read_file(defaults), *layers):
        keys = read_keys(layer, readers, "", mistakes)
        written.add(keys.pop("experiments", None) or {}, mistakes)
        if "build" in keys and not keys["build"]:
            mistakes.add(
                "build: names no experiment. Name some, as in build: [fig04_double_descent], or "
                "leave the key out to build the default ones."
            )
        if keys.get("mirrors") is not None:
            keys["mirrors"] = top.get("mirrors", {}) | keys["mirrors"]
        top = without_nulls(top | keys)

    groups = _resolve_all(written, top.get("seed", Config.seed), mistakes)
    names = {name: [each.name for each in group] for name, group in groups.items()}
    experiments = {each.name: each for group in groups.values() for each in group}
    build = _select(top.pop("build", list(names)), names, experiments, mistakes)
    mistakes.raise_any()
    unjudged = tuple(name for name in written.with_points if not groups[name][0].published)
    return Config(**top, build=build, experiments=experiments, groups=names, unjudged=unjudged)


@dataclass
class _Written:
    """What the layers have said of the experiments so far."""

    count_rows: RowCounter | None
    definitions: dict[str, Definition] = field(default_factory=dict)
    unread: set[str] = field(default_factory=set)
    """The definitions with a key that could not be read."""
    shipped: dict[str, Original] | None = None
    """The experiments of the first layer."""
    with_points: dict[str, Original] = field(default_factory=dict)
    """`published` is kept here, and not in the definitions, so that nothing inherits it."""

    def add(self, experiments: Mapping[str, object], mistakes: Mistakes) -> None:
        definitions = self.definitions = dict(self.definitions)  # Originals keep the old ones.
        for name, keys in experiments.items():
            before = len(mistakes.found)
            definition = _read_definition(name, keys, mistakes)
            self.unread |= {name} if len(mistakes.found) > before else set()
            had = self.with_points[name].published if name in self.with_points else None
            if (published := definition.pop("published", had)) is None:
                self.with_points.pop(name, None)
            elif published != had:
                self.with_points[name] = Original(name, published, definitions)
            # A definition that extends another experiment starts from that one alone.
            base = {} if definition.get("extends") else definitions.get(name, {})
            definitions[name] = build_on(base, definition)
        if self.shipped is None:
            plain = {name: Original(name, None, definitions) for name in definitions}
            self.shipped = plain | self.with_points

    def experiments(
        self, name: str, definition: Definition, seed: int, mistakes: Mistakes
    ) -> list[Experiment]:
        original, shipped = self.with_points.get(name), (self.shipped or {}).get(name)
        if original and original.is_measured_by(definition):
            found = original.with_points(definition, seed, self.count_rows, mistakes)
        else:
            found = list(experiments_of(name, definition, seed, mistakes))
        is_changed = shipped is not None and not shipped.is_measured_by(definition)
        return [replace(each, is_changed=is_changed) for each in found]


def _read_definition(name: str, written: object, mistakes: Mistakes) -> Definition:
    _check_name(name)
    where = f"experiments.{name}"
    readers = experiment_readers(where, mistakes)
    sweepable = {key: read for key, read in readers.items() if key != "published"}
    readers["sweep"] = partial(sweeps.read_sweep, readers=sweepable, where=where, mistakes=mistakes)
    readers["published"] = partial(read_published, where=f"{where}.published", mistakes=mistakes)
    with mistakes.at(where):
        keys = mapping(written, "{extends: fig04_double_descent, n_train: 300}")
        return read_keys(keys, readers, where, mistakes)
    return {}


def _check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise InputError(
            f"experiments: {name[:200]!r} cannot name an experiment. Use up to 150 letters, "
            "digits, _ and -, starting with a letter or a digit."
        )


def _resolve_all(written: _Written, seed: int, mistakes: Mistakes) -> dict[str, list[Experiment]]:
    """Return the experiments of each definition.

    Those with a key that could not be read are skipped, with those that extend them, because
    checking them would only add misleading errors.
    """
    definitions, unread = written.definitions, written.unread
    groups: dict[str, list[Experiment]] = {name: [] for name in definitions}
    complete: dict[str, Definition] = {}
    taken: set[str] = set()
    members = 0
    for name in definitions:
        if name in unread or definitions[name].get("extends") in unread:
            unread.add(name)
            continue
        with mistakes.at(f"experiments.{name}"):
            definition = inherit(name, definitions, complete)
            if (members := members + sweeps.size(definition)) > sweeps.MOST_MEMBERS:
                raise InputError(
                    f"experiments.{name}: this makes {members:,} experiments and swept "
                    f"combinations, and the limit is {sweeps.MOST_MEMBERS:,}. Sweep fewer values."
                )
            for experiment in written.experiments(name, definition, seed, mistakes):
                _check_name(experiment.name)
                if experiment.name.lower() in taken:
                    raise BadValue(f"two experiments are called {experiment.name!r}. Rename one.")
                taken.add(experiment.name.lower())
                groups[name].append(experiment)
    return groups


def _select(
    wanted: Sequence[str],
    groups: dict[str, list[str]],
    experiments: dict[str, Experiment],
    mistakes: Mistakes,
) -> tuple[str, ...]:
    build: list[str] = []
    for name in wanted:
        if name in groups or name in experiments:
            build += groups.get(name, [name])
        elif not any(name.startswith(f"{group}_") and not groups[group] for group in groups):
            mistakes.add(f"build: no experiment is called {name!r}. {suggest(name, groups)}")
    for name in build:
        published = experiments[name].published
        files = [("published", published.path)] if published else []
        for data in map(data_of, experiments[name].setups):
            paths = data.paths if isinstance(data, File) else []
            files += zip(("dataset", "test_dataset"), paths, strict=False)
        for key, path in files:
            if not path.is_file():
                mistakes.add(
                    f"experiments.{name}.{key}: there is no file {path.absolute()}. "
                    "Relative paths start in the working folder."
                )
    return tuple(dict.fromkeys(build))
