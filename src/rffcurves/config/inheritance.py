"""Overrides and `extends`: how one definition builds on another."""

from collections.abc import Mapping

from rffcurves.config.definitions import Definition, without_nulls
from rffcurves.core.errors import ConfigError, suggest
from rffcurves.core.schema.data import File, Gaussian, Images
from rffcurves.core.schema.keys import own_keys
from rffcurves.core.schema.reading import Reading

_KEYS_OF = {
    Images: own_keys(Images).keys(),
    File: own_keys(File).keys() | own_keys(Reading).keys(),
    Gaussian: own_keys(Gaussian).keys(),
}
DATA_KEYS = set[str]().union(*_KEYS_OF.values())
REPLACES = {
    "ratio": {"n_frequencies"},
    "n_frequencies": {"ratio"},
    "squared_norm": {"divide_by"},
    "divide_by": {"squared_norm"},
    "teacher": {"separation"},
    "separation": {"teacher"},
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
