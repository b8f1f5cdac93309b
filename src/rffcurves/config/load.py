"""The whole config: the shipped defaults, the user's overrides, and what to build.

Snakemake's own merge would put a user's `ratio` beside a default `n_frequencies`, and mix two
ranges into one. So each file and each `--config` word is a layer of its own, merged here.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any

from rffcurves.base.errors import ConfigError, InputError, suggest
from rffcurves.base.files import WORKFLOW
from rffcurves.base.grid import GRID_COLUMNS, QUANTITIES
from rffcurves.base.keys import SEED, BadValue, Choice, Key, ListOf, invalid, own_keys, text
from rffcurves.config import definitions as sweeps
from rffcurves.config.checks import complete_setup, dataset_name
from rffcurves.config.definitions import (
    AVERAGING,
    Definition,
    Mistakes,
    Tentative,
    build_on,
    experiment_readers,
    inherit,
    mapping,
    read_keys,
    without_nulls,
)
from rffcurves.config.documents import read_words, read_yaml
from rffcurves.config.plot import complete_plot
from rffcurves.datasets.catalogue import DATASETS
from rffcurves.datasets.sources import File, Images, Portion
from rffcurves.experiments.experiment import Experiment, Member, Plot, Published, swept_cell
from rffcurves.experiments.setups import Curves, Setup, data_of, settings_of


def experiments_of(
    name: str, definition: Definition, seed: int, mistakes: Mistakes
) -> Iterator[Experiment]:
    """Yield the experiment of a complete definition. A sweep that is not joined gives several."""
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


DRAWS_TO_JUDGE = 30
"""The default `data_draws` beside published points. Three leave nearly every verdict undecided."""
NOT_MEASURED = (*AVERAGING, "dense", "pilot_rows", "accuracy", "check")
"""An override of these keeps the points, as does one of `plot`."""
RowCounter = Callable[[File], tuple[int, int]]
"""Counts the rows of a user's training file and test file, which this package cannot read."""


def read_published(written: object, where: str, mistakes: Mistakes) -> Published:
    """Read the short form, which is a path, or the long one."""
    if not isinstance(written, Mapping):
        return Published(points=text(written))
    readers = {name: each.read for name, each in own_keys(Published).items()}
    keys = without_nulls(read_keys(written, readers, where, mistakes))
    if "points" not in keys:
        raise ConfigError("points", "is missing. Give the path of a CSV file.")
    return Published(**keys)


@dataclass(frozen=True)
class Original:
    """An experiment as one layer of the config left it, and the points that it had there.

    They apply only while it measures what it did then. An experiment that extends it, or that a
    later file changes, is an experiment of its own and has no points.
    """

    name: str
    published: Published | None
    definitions: Mapping[str, Definition]
    """All the definitions up to that layer, since the experiment may extend any of them."""

    def is_measured_by(self, definition: Definition) -> bool:
        """Whether `definition` differs from ours in no more than its precision and its figure."""
        if definition == self._definition:
            return True
        # A definition that was incomplete then measured nothing that could have changed since.
        ours = self._measured(self._definition)
        return not ours or [e.members for e in ours] == [
            e.members for e in self._measured(definition)
        ]

    def with_points(
        self, definition: Definition, seed: int, count_rows: RowCounter | None, mistakes: Mistakes
    ) -> list[Experiment]:
        """Return the experiments of `definition`, with the points and enough draws for them."""
        assert self.published
        found = list(experiments_of(self.name, definition, seed, mistakes))
        setups = [setup for each in found for setup in each.setups]
        if not definition.get("data_draws") and any(_is_redrawn(s, count_rows) for s in setups):
            more = definition | {"data_draws": Tentative(DRAWS_TO_JUDGE)}
            found = list(experiments_of(self.name, more, seed, mistakes))
        if not found:
            return found
        # The series are those of the original figure, so that another `plot` keeps the verdicts.
        before = self._definition
        drawn = self._measured(before) if before.get("plot") != definition.get("plot") else []
        return [replace(found[0], published=_in_series(self.published, drawn or found))]

    @cached_property
    def _definition(self) -> Definition:
        try:
            return inherit(self.name, self.definitions, {})
        except ConfigError:
            return {}

    def _measured(self, definition: Definition) -> list[Experiment]:
        kept = {key: value for key, value in definition.items() if key not in NOT_MEASURED}
        try:
            return list(experiments_of(self.name, kept, 0, Mistakes()))
        except InputError:
            return []


def _is_redrawn(setup: Setup, count_rows: RowCounter | None) -> bool:
    """Whether the setup's data draws differ. Without a counter, a file's are taken to."""
    if not isinstance(setup, Curves):
        return False
    data = setup.data
    if isinstance(data, Images) and len(data.portions) == 2:
        train, test = (sum(data.counts(portion)) for portion in data.portions)
        return not setup.has_fixed_rows((train, test))
    if isinstance(data, File) and data.test_dataset and count_rows:
        with suppress(InputError):  # If the experiment is built, the file's fault is named then.
            return not setup.has_fixed_rows(count_rows(data))
    return True


def _in_series(published: Published, experiments: list[Experiment]) -> Published:
    """Check that the points can be laid over this figure, and say how they split into series."""
    experiment, *others = experiments
    plot, swept = experiment.plot, experiment.members[0].swept
    if not isinstance(experiment.setups[0], Curves):
        raise ConfigError("published", "applies to experiments of kind curves only. Remove it.")
    if others:
        raise ConfigError(
            "published",
            "needs one figure, but the sweep makes several. Name the swept key in plot.x, "
            "plot.lines or plot.panels.",
        )
    if plot.x in AVERAGING:
        raise ConfigError("published", f"cannot be judged along {plot.x}. Use another plot.x.")
    if published.ranks and published.ranks not in swept:
        raise ConfigError("published.ranks", f"{published.ranks!r} is not swept. Add it to sweep.")
    series = (*plot.panels, *filter(None, [plot.lines]))
    chosen = tuple(key for key in published.where if key in GRID_COLUMNS and key != plot.x)
    series = series or chosen or ("quantity",)
    return replace(published, series=series, ratios=plot.ratios, best=bool(plot.best))


# A name becomes a folder and a file, and stands in Snakemake's patterns and in the report.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,149}")


def _names(value: object) -> tuple[str, ...]:
    listed = value.split(",") if isinstance(value, str) else value
    return tuple(name.strip() for name in ListOf(text)(listed))


def _mirrors(value: object) -> dict[str, tuple[str, ...]]:
    mirrors = {}
    for key, urls in mapping(value, "{mnist: [URL, URL]}").items():
        if (name := dataset_name(key)) is None:
            raise ConfigError(key, f"unknown dataset. {suggest(key, DATASETS)}")
        mirrors[name] = ListOf(text)(urls)
        if not all(re.match("https?://", url) for url in mirrors[name]):
            raise ConfigError(key, str(invalid(urls, "Expected http or https URLs.")))
    return mirrors


@dataclass(frozen=True, kw_only=True)
class Config:
    title: Annotated[str | None, Key(text, "The report's title.")] = None
    seed: Annotated[int, Key(SEED, "Fixes every random draw.")] = 0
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
    return [*map(read_yaml, files), *read_words(words)]


def load_config(
    *layers: Mapping[str, Any],
    defaults: Path = WORKFLOW / "config.yaml",
    count_rows: RowCounter | None = None,
) -> Config:
    """Merge the layers over the defaults. One InputError names every mistake that is found."""
    mistakes = Mistakes()
    readers = {name: each.read for name, each in own_keys(Config).items()}
    top: Definition = {}
    written = _Written(count_rows)
    for layer in (read_yaml(defaults), *layers):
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
