"""An experiment as it is written: its keys, what it inherits, and its sweeps.

A sweep usually makes a separate experiment for each combination of the values. A *joined* one makes
one experiment, with a member for each combination.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

from rffcurves.base.errors import ConfigError, InputError, suggest
from rffcurves.base.grid import FORECAST, GRID_COLUMNS, RATIO
from rffcurves.base.keys import (
    BadValue,
    Choice,
    Reader,
    Whole,
    invalid,
    number,
    own_keys,
    spread,
    text,
    tidy,
)
from rffcurves.datasets.sources import File, Gaussian, Images
from rffcurves.experiments.experiment import Experiment, Plot
from rffcurves.experiments.setups import KINDS, PARTS, SIZES
from rffcurves.tables.options import Reading

Definition = dict[str, Any]
"""The keys that were written for an experiment, with their values read. None unsets a key."""

MOST_MISTAKES = 20
MOST_AXIS_VALUES = 2_000_000
HOLDERS = (*reversed(KINDS.values()), Images, File, Gaussian, *PARTS.values(), Experiment)
READERS: dict[str, Reader] = {
    **{name: each.read for holder in HOLDERS for name, each in own_keys(holder).items()},
    "n_train": SIZES,  # One number or several, depending on the kind.
    "ratio": RATIO.read,
    "kind": Choice(tuple(KINDS)),
    "extends": text,
}
PLOT_READERS = {name: each.read for name, each in own_keys(Plot).items()}
OTHER_NAMES = {
    **dict.fromkeys(("lambda", "λ", "ridge", "regularization"), "penalty"),
    "α": "alpha",
    **dict.fromkeys(("N", "n_components", "n_features", "frequencies"), "n_frequencies"),
    **dict.fromkeys(("n", "n_samples", "samples"), "n_train"),
    **dict.fromkeys(("bandwidth", "γ", "sigma"), "gamma"),
}
"""What papers and scikit-learn call our keys."""


@dataclass
class Mistakes:
    """Collects what is wrong, so that one message can name it all."""

    found: list[str] = field(default_factory=list)
    axis_values: int = 0

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        """Note a refusal in the block, under the key `where`, and go on after the block."""
        try:
            yield
        except BadValue as error:
            self.add(f"{where}: {error}")
        except ConfigError as error:
            self.add(f"{where}.{error}")

    def add(self, message: str) -> None:
        if message not in self.found:
            self.found.append(message)
        if len(self.found) == MOST_MISTAKES:
            self.raise_any()

    def count(self, values: int) -> None:
        """Stop before the axes of many experiments fill the memory between them."""
        self.axis_values += values
        if self.axis_values > MOST_AXIS_VALUES:
            raise InputError(
                f"experiments: their axes have over {MOST_AXIS_VALUES:,} values in all, which is "
                "the limit. Use fewer points, or fewer experiments."
            )

    def raise_any(self) -> None:
        if self.found:
            raise InputError("\n".join(self.found))


def key_advice(name: str, known: Mapping[str, object] | list[str]) -> str:
    meant = OTHER_NAMES.get(name, OTHER_NAMES.get(name.lower(), ""))
    return f"Did you mean {meant!r}?" if meant in known else suggest(name, known)


def unknown_key(name: str, known: Mapping[str, object] | list[str]) -> BadValue:
    return BadValue(f"unknown key. {key_advice(name, known)}")


def mapping(value: object, example: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise invalid(value, f"Expected keys and values, as in {example}.")
    return {str(name): item for name, item in value.items()}


def read_keys(
    written: Mapping[str, Any], readers: Mapping[str, Reader], where: str, mistakes: Mistakes
) -> Definition:
    definition: Definition = {}
    for name, value in written.items():
        with mistakes.at(f"{where}.{name}".lstrip(".")):
            if name not in readers:
                raise unknown_key(name, readers)
            definition[name] = None if value is None else readers[name](value)
            mistakes.count(len(definition[name]) if isinstance(definition[name], tuple) else 0)
    return definition


def experiment_readers(where: str, mistakes: Mistakes) -> dict[str, Reader]:
    """Return the readers of all an experiment's keys except `sweep`."""

    def plot(value: object) -> Definition:
        written = mapping(value, "{x: penalty, y: test_mse}")
        return read_keys(written, PLOT_READERS, f"{where}.plot", mistakes)

    return READERS | {"plot": plot}


def without_nulls(definition: Mapping[str, Any]) -> Definition:
    return {name: value for name, value in definition.items() if value is not None}


_KEYS_OF = {
    Images: own_keys(Images).keys(),
    File: own_keys(File).keys() | own_keys(Reading).keys(),
    Gaussian: own_keys(Gaussian).keys(),
}
DATA_KEYS = set[str]().union(*_KEYS_OF.values())
REPLACES = {
    "ratio": {"n_frequencies"},
    "n_frequencies": {"ratio"},
    "penalty": {"alpha"},
    "alpha": {"penalty"},
    "squared_norm": {"divide_by"},
    "divide_by": {"squared_norm"},
    "teacher": {"separation"},
    "separation": {"teacher", "teacher_decay"},
    "target": DATA_KEYS - _KEYS_OF[File],
    "classes": DATA_KEYS - _KEYS_OF[Images],
    "dimension": DATA_KEYS - _KEYS_OF[Gaussian],
}
"""Giving one of these keys drops the inherited keys that cannot stand beside it."""
AVERAGING = ("runs", "data_draws")
"""These change how well an experiment measures, and not what."""


class Tentative(int):
    """A `runs` or `data_draws` that is fitted to the other, if they do not go together."""


def build_on(base: Definition, changes: Definition) -> Definition:
    """Return `overlay(base, changes)`, in which the averaging of `changes` wins over the old."""
    given = without_nulls(changes).keys() | (changes.get("sweep") or {}).keys()
    if given & {*AVERAGING}:
        base = base | {key: Tentative(base[key]) for key in AVERAGING if base.get(key)}
    return overlay(base, changes)


def overlay(base: Definition, changes: Definition) -> Definition:
    """Return `base` with `changes`. Each key is replaced whole, except that `plot` is merged."""
    replaced = {old for new in REPLACES if changes.get(new) is not None for old in REPLACES[new]}
    merged = {key: value for key, value in base.items() if key not in replaced} | changes
    if base.get("plot") and changes.get("plot"):
        merged["plot"] = base["plot"] | changes["plot"]
    return merged


def inherit(
    name: str, definitions: Mapping[str, Definition], done: dict[str, Definition]
) -> Definition:
    """Return a definition with the keys that it inherits. `done` caches the results by name."""
    chain = {name: None}  # An ordered set.
    last = name
    while last not in done and (parent := definitions[last].get("extends")) is not None:
        if parent not in definitions:
            whose = f"{last} extends it, but " * (last != name)
            advice = suggest(parent, definitions)
            raise ConfigError("extends", f"{whose}no experiment is called {parent!r}. {advice}")
        if parent in chain:
            circle = [*chain, parent]
            shown = circle if len(circle) < 8 else [*circle[:3], "...", *circle[-3:]]
            raise ConfigError("extends", f"{' -> '.join(shown)} is a circle. Break it.")
        chain[last := parent] = None
    base: Definition = {}
    for each in reversed(chain):
        if each not in done:
            own = {key: value for key, value in definitions[each].items() if key != "extends"}
            if base.get("sweep"):  # A value given here ends the parent's sweep over that key.
                kept = {key: values for key, values in base["sweep"].items() if key not in own}
                base = base | {"sweep": kept}
            done[each] = build_on(base, own)
        base = done[each]
    return base


MOST_MEMBERS = 10_000
SEPARATE_AXES = ("n_frequencies", "ratio", "penalty", "noise_variance")
"""Naming one of these as `plot.x` or `plot.panels` does not join a sweep."""


@dataclass(frozen=True)
class SweptValue:
    """One value of a swept key."""

    value: Any
    slug: str
    """How the name of an experiment spells it."""


def read_sweep(
    written: object, readers: Mapping[str, Reader], where: str, mistakes: Mistakes
) -> dict[str, list[SweptValue]]:
    sweep = {}
    sweepable = [name for name in readers if name != "extends"]
    for name, values in mapping(written, "{n_train: [500, 1000]}").items():
        with mistakes.at(f"{where}.sweep.{name}"):
            if name not in sweepable:
                raise unknown_key(name, sweepable)
            sweep[name] = _swept_values(name, values, readers[name], mistakes)
    return sweep


def _swept_values(name: str, written: object, read: Reader, mistakes: Mistakes) -> list[SweptValue]:
    if not isinstance(written, list | tuple | Mapping) or not written:
        raise invalid(written, "Expected a list of one or more values, or a range.")
    # A range in the list usually stands for its values. For an axis, it is a single swept value.
    takes_ranges = name in (*GRID_COLUMNS, "plot") and not isinstance(written, Mapping)
    whole = name in ("n_train", "pool_size") or isinstance(read, Whole)
    found: dict[str, tuple[Any, str]] = {}
    for item in [written] if isinstance(written, Mapping) else written:
        ranged = isinstance(item, Mapping) and not takes_ranges
        for each in [round(x) if whole else tidy(x) for x in spread(item)] if ranged else [item]:
            value = None if each is None else read(each)
            mistakes.count(len(value) if isinstance(value, tuple) else 1)
            found[repr(value)] = value, _slug(each if read is text else _with_numbers(each))
            if len(found) > MOST_MEMBERS:
                raise BadValue(f"has over {MOST_MEMBERS:,} values, which is the limit. Use fewer.")
    slugs = [slug.lower() for _, slug in found.values()]
    # Two values may be spelled alike, as words in another alphabet are. Then number them all.
    alike = len(set(slugs)) < len(slugs)
    return [
        SweptValue(value, f"{slug}-{at}".lstrip("-") if alike else slug)
        for at, (value, slug) in enumerate(found.values(), start=1)
    ]


def _with_numbers(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _with_numbers(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_numbers(item) for item in value]
    with suppress(BadValue):
        return number(value)
    return value


def _slug(value: Any) -> str:
    words = re.sub(r"(?<=\d)\.(?=\d)", "p", str(value))
    return "-".join(re.findall(r"[A-Za-z0-9]+", re.sub(r"(?<![A-Za-z0-9])-(?=\d)", "m", words)))


def size(definition: Definition) -> int:
    return prod(map(len, (definition.get("sweep") or {}).values()))


def is_joined(definition: Definition) -> bool:
    """Whether the sweep gives one table and one figure, rather than an experiment for each value.

    It does if `plot` names a swept key. So does a forecast's sweep of n, which shares its pilots.
    """
    plot = definition.get("plot") or {}
    named = {plot.get("x"), *(plot.get("panels") or ())} - set(SEPARATE_AXES) | {plot.get("lines")}
    named |= {"n_train"} if FORECAST in (definition.get("sources") or ()) else set()
    return bool(named & set(definition.get("sweep") or ()))


def separate(name: str, definition: Definition) -> Iterator[tuple[str, Definition]]:
    """Yield a named definition for each combination of the sweep, or just the one."""
    base = dict(definition)
    sweep: dict[str, list[SweptValue]] = base.pop("sweep", None) or {}
    for combination in product(*sweep.values()):
        chosen = dict(zip(sweep, combination, strict=True))
        parts = [f"{key}-{each.slug}" for key, each in chosen.items()]
        yield "_".join([name, *parts]), overlay(base, {k: s.value for k, s in chosen.items()})


def joined(definition: Definition) -> tuple[list[str], list[Definition]]:
    """Return the keys that tell the members of a joined sweep apart, and their definitions.

    A swept axis becomes an axis of every member's grid, so its values share their factorisations.
    """
    sweep: dict[str, list[SweptValue]] = dict(definition["sweep"])
    for key in sweep:
        if key in ("kind", "plot", "points_per_job") or any(s.value is None for s in sweep[key]):
            raise ConfigError(
                f"sweep.{key}",
                "a sweep that is drawn in one figure cannot hold null, or vary kind, plot or "
                "points_per_job. Remove this from it.",
            )
    axes = {
        key: tuple(sorted({value for each in sweep.pop(key) for value in each.value}))
        for key in GRID_COLUMNS
        if key in sweep
    }
    members = separate("", overlay(definition, axes) | {"sweep": sweep})
    return list(sweep), [member for _, member in members]
