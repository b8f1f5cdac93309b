"""The key `sweep`, which gives other keys several values each.

A sweep usually makes a separate experiment for each combination of the values. If `plot` names a
swept key, the sweep is *joined*: it makes one experiment, with a member for each combination.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from rffcurves.config.definitions import Definition, Mistakes, mapping, unknown_key
from rffcurves.config.inheritance import overlay
from rffcurves.core.errors import ConfigError
from rffcurves.core.schema.grid import GRID_COLUMNS
from rffcurves.core.schema.values import (
    BadValue,
    Reader,
    Whole,
    invalid,
    number,
    spread,
    text,
    tidy,
)

MOST_MEMBERS = 10_000
SEPARATE_AXES = ("n_frequencies", "ratio", "penalty", "noise_variance")
"""Naming one of these as `plot.x` or `plot.panels` does not join a sweep. The first release made a
separate experiment for each value from such a config, and that must not change."""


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
    """Whether `plot` names a swept key, so that the sweep gives one table and one figure."""
    plot = definition.get("plot") or {}
    named = {plot.get("x"), *(plot.get("panels") or ())} - set(SEPARATE_AXES) | {plot.get("lines")}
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
