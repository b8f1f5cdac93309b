"""The whole config: the shipped defaults, the user's overrides, and what to build.

Snakemake's own merge would put a user's `ratio` beside a default `n_frequencies`, and mix two
ranges into one. So each file and each `--config` word is a layer of its own, merged here.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf
from pathlib import Path
from typing import Annotated, Any

from rffcurves.config import sweeps
from rffcurves.config.checks import complete_setup, dataset_name
from rffcurves.config.definitions import (
    Definition,
    Mistakes,
    experiment_readers,
    mapping,
    read_keys,
    without_nulls,
)
from rffcurves.config.documents import read_file, read_words
from rffcurves.config.inheritance import inherit, overlay
from rffcurves.config.plot import complete_plot
from rffcurves.core.catalogue import DATASETS
from rffcurves.core.errors import ConfigError, InputError, suggest
from rffcurves.core.experiment import Experiment, Member, Plot, swept_cell
from rffcurves.core.keys import Key, own_keys
from rffcurves.core.locations import WORKFLOW
from rffcurves.core.quantities import QUANTITIES
from rffcurves.core.setups import Curves, File, Images, data_of, settings_of
from rffcurves.core.values import BadValue, Choice, ListOf, Whole, invalid, text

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

    def image_source(self, images: Images, split: str) -> str:
        if self.data_source == "download":
            return "download"
        return images.source(split, has_data_dir=bool(self.data_dir))

    def left_out(self) -> list[str]:
        """Return the definitions of which no experiment is built."""
        built = set(self.build)
        return [name for name, members in self.groups.items() if built.isdisjoint(members)]


def layers_of(files: Sequence[str | Path], words: Sequence[str]) -> list[dict[str, Any]]:
    """Return the user's overrides, from the values of `--configfile` and `--config`."""
    return [*map(read_file, files), *read_words(words)]


def load_config(*layers: Mapping[str, Any], defaults: Path = WORKFLOW / "config.yaml") -> Config:
    """Merge the layers over the defaults. One InputError names every mistake that is found."""
    mistakes = Mistakes()
    readers = {name: each.key.read for name, each in own_keys(Config).items()}
    top: Definition = {}
    definitions: dict[str, Definition] = {}
    unread: set[str] = set()
    for layer in (read_file(defaults), *layers):
        keys = without_nulls(read_keys(layer, readers, "", mistakes))
        for name, written in keys.pop("experiments", {}).items():
            before = len(mistakes.found)
            definition = _read_definition(name, written, mistakes)
            unread |= {name} if len(mistakes.found) > before else set()
            # A definition that extends another experiment starts from that one alone.
            base = {} if definition.get("extends") else definitions.get(name, {})
            definitions[name] = overlay(base, definition)
        if "mirrors" in keys:
            keys["mirrors"] = top.get("mirrors", {}) | keys["mirrors"]
        top |= keys

    groups = _resolve_all(definitions, unread, top.get("seed", Config.seed), mistakes)
    names = {name: [each.name for each in group] for name, group in groups.items()}
    experiments = {each.name: each for group in groups.values() for each in group}
    build = _select(top.pop("build", list(names)), names, experiments, mistakes)
    mistakes.raise_any()
    return Config(**top, build=build, experiments=experiments, groups=names)


def _read_definition(name: str, written: object, mistakes: Mistakes) -> Definition:
    _check_name(name)
    where = f"experiments.{name}"
    readers = experiment_readers(where, mistakes)
    sweep = partial(sweeps.read_sweep, readers=readers, where=where, mistakes=mistakes)
    with mistakes.at(where):
        keys = mapping(written, "{extends: fig04_double_descent, n_train: 300}")
        return read_keys(keys, readers | {"sweep": sweep}, where, mistakes)
    return {}


def _check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise InputError(
            f"experiments: {name[:200]!r} cannot name an experiment. Use up to 150 letters, "
            "digits, _ and -, starting with a letter or a digit."
        )


def _resolve_all(
    definitions: dict[str, Definition], unread: set[str], seed: int, mistakes: Mistakes
) -> dict[str, list[Experiment]]:
    """Return the experiments of each definition.

    The definitions in `unread` have a key that could not be read. They are skipped, with those that
    extend them, because checking them would only add misleading errors.
    """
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
            for experiment in _experiments(name, definition, seed, mistakes):
                _check_name(experiment.name)
                if experiment.name.lower() in taken:
                    raise BadValue(f"two experiments are called {experiment.name!r}. Rename one.")
                taken.add(experiment.name.lower())
                groups[name].append(experiment)
    return groups


def _experiments(
    name: str, definition: Definition, seed: int, mistakes: Mistakes
) -> Iterator[Experiment]:
    if sweeps.is_joined(definition):
        yield _experiment(name, *sweeps.joined(definition), seed, mistakes)
        return
    for member_name, member in sweeps.separate(name, definition):
        try:
            yield _experiment(member_name, [], [member], seed, mistakes)
        except ConfigError as error:
            mistakes.add(f"experiments.{member_name}.{error}")
            return


def _experiment(
    name: str, swept: list[str], definitions: list[Definition], seed: int, mistakes: Mistakes
) -> Experiment:
    definitions = [without_nulls(definition) for definition in definitions]
    first = definitions[0]
    keys = without_nulls(first.get("plot", {}))
    wants_classes = any(QUANTITIES[quantity].needs_classes for quantity in keys.get("y", ()))
    largest_n = max(max(each["n_train"]) for each in definitions) if "n_train" in swept else None
    members = []
    for definition in definitions:
        if wants_classes and "target" in definition:
            definition.setdefault("task", "classification")
        mistakes.count(len(definition.get("ratio") or definition.get("n_frequencies") or ()))
        setup = complete_setup(definition, seed, largest_n)
        settings = settings_of(setup) if swept else {}
        cells = {key: swept_cell(key, settings.get(key, definition[key])) for key in swept}
        members.append(Member(setup, cells))
    if len({tuple(member.swept.values()) for member in members}) < len(members):
        raise ConfigError("sweep", "two of its values mean the same here. Remove one.")
    has_grid = isinstance(members[0].setup, Curves)
    plot = complete_plot(keys, members, first.get("ratio", ())) if has_grid else Plot()
    return Experiment(name, tuple(members), plot, first.get("points_per_job"))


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
        for data in map(data_of, experiments[name].setups):
            paths = data.paths if isinstance(data, File) else []
            for key, path in zip(("dataset", "test_dataset"), paths, strict=False):
                if not path.is_file():
                    mistakes.add(
                        f"experiments.{name}.{key}: there is no file {path.absolute()}. "
                        "Relative paths start in the working folder."
                    )
    return tuple(dict.fromkeys(build))
