"""How a config key is declared: once, as an annotated field of a frozen dataclass.

    runs: Annotated[int, Key(Whole(), "Simulated runs in all.")] = 30

The field gives the key's name, type and default. Its checks, its row in docs/config.md, its column
in a swept table and its place in a provenance file are all derived from that line.
"""

from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cache
from typing import Annotated, Any, get_args, get_origin

from rffcurves.core.schema.values import Reader


@dataclass(frozen=True)
class Key:
    """What is declared about a config key, beside its name, type and default."""

    read: Reader
    """Checks a value as the user wrote it, and returns it in its standard form."""
    meaning: str
    """Its line in the docs."""
    label: str = ""
    """What a plot's axis calls it, if not by its name."""
    symbol: str = ""
    """What a title or a legend calls it, as in "λ = 0.1"."""


@dataclass(frozen=True)
class Declared:
    """A key together with the default of its field."""

    key: Key
    default: Any

    @property
    def required(self) -> bool:
        return self.default is MISSING


@cache
def own_keys(holder: type) -> Mapping[str, Declared]:
    """Return the keys that a dataclass declares itself, without those of dataclasses inside it."""
    return {
        field.name: Declared(
            get_args(field.type)[1], field.default if field.default_factory is MISSING else None
        )
        for field in fields(holder)
        if get_origin(field.type) is Annotated
    }


def walk(holder: Any) -> Iterator[tuple[str, Any, Declared]]:
    """Yield the name, value and declaration of each key, also from the dataclasses inside."""
    kind: type = type(holder)
    declared = own_keys(kind)
    for field in fields(holder):
        value = getattr(holder, field.name)
        if field.name in declared:
            yield field.name, value, declared[field.name]
        elif is_dataclass(value):
            yield from walk(value)
