"""Settings: how a key is declared once, and how its value is read and checked.

A key is an annotated field of a frozen dataclass:

    runs: Annotated[int, Key(Whole(), "Simulated runs in all.")] = 30

That line gives its check in a config, in the library and in the estimators, its row in
docs/config.md, its column in a swept table and its place in a provenance file.

A *reader* such as `Whole()` takes text as readily as numbers, since a config's values arrive as
text. It returns one form for each value, so that 1 and 1.0 are the same setting.
"""

import math
import re
import reprlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import MISSING, dataclass, fields, replace
from functools import cache
from numbers import Integral, Real
from typing import Annotated, Any, get_args, get_origin

from rffcurves.base.errors import ConfigError, InputError, suggest

# Squares and products of numbers in this range stay within float64.
SMALLEST, LARGEST = 1e-60, 1e60
MOST_POINTS = 100_000
NUMERAL = re.compile(r"[+-]?(\d[\d_]*\.?\d*|\.\d+)([eE][+-]?\d+)?")
INFINITY = ("inf", ".inf", "infinity", "∞")
Reader = Callable[[object], Any]


@dataclass(frozen=True)
class Key:
    read: Reader
    meaning: str
    """Its line in the docs."""
    label: str = ""
    """What a plot's axis calls it, if not by its name."""
    symbol: str = ""
    """What a title or a legend calls it, as in "λ = 0.1"."""
    default: Any = None
    """`own_keys` fills this in from the field."""

    @property
    def required(self) -> bool:
        return self.default is MISSING


@cache
def own_keys(holder: type) -> Mapping[str, Key]:
    """Return the keys that a dataclass declares itself, without those of dataclasses inside it."""
    return {
        field.name: replace(
            get_args(field.type)[1],
            default=field.default if field.default_factory is MISSING else None,
        )
        for field in fields(holder)
        if get_origin(field.type) is Annotated
    }


def checked(name: str, value: object, read: Reader) -> Any:
    """Read a function's argument as a config's value is read, and name it in a refusal."""
    try:
        return read(value)
    except BadValue as error:
        raise InputError(f"{name}: {error}") from None


def checked_keys(holder: type, given: Mapping[str, object]) -> dict[str, Any]:
    """Read those of a function's arguments that are keys of `holder`."""
    keys = own_keys(holder)
    return {name: checked(name, given[name], keys[name].read) for name in keys if name in given}


class BadValue(InputError):
    """Why a value is refused. The caller adds the name of its key."""


def invalid(value: object, advice: str) -> BadValue:
    with suppress(BadValue):
        value = number(value) if isinstance(value, str) else value
    return BadValue(f"{reprlib.repr(value)} is not valid. {advice}")


def number(value: object, expected: str = "a number") -> float:
    """Read a finite number. A whole one is returned as an int."""
    found: Any = value
    if isinstance(value, str) and len(value) < 100 and NUMERAL.fullmatch(value.strip()):
        digits = value.strip().replace("_", "")
        found = int(digits) if digits.lstrip("+-").isdigit() else float(digits)
    is_number = isinstance(found, (float, int, Real)) and not isinstance(found, bool)
    if not is_number or not abs(found if isinstance(found, int) else float(found)) < 1e300:
        raise BadValue(f"{reprlib.repr(value)} is not valid. Expected {expected}.")
    is_whole = isinstance(found, (int, Integral)) or (found == int(found) and abs(found) < 2**53)
    return int(found) if is_whole else float(found)


def tidy(value: float) -> float:
    """Round to the digits that tables keep, so that 0.15 is 0.15 on every machine."""
    return value if value == math.inf else number(float(f"{value:.12g}"))


def text(value: object) -> str:
    if isinstance(value, bool):
        raise BadValue(f"YAML read this as {value}. Put it in quotes, so that it stays text.")
    if not isinstance(value, str | int | float) or value == "":
        raise invalid(value, "Expected some text.")
    return str(value)


def truth(value: object) -> bool:
    if (word := str(value).lower()) not in ("true", "false"):
        raise invalid(value, "Expected true or false.")
    return word == "true"


def positive(value: object) -> float:
    if not SMALLEST <= (found := number(value, "a positive number")) <= LARGEST:
        raise invalid(value, f"Expected a positive number, from {SMALLEST:g} to {LARGEST:g}.")
    return found


def amount(value: object) -> float:
    """Read one value of an axis, such as a penalty."""
    if (found := number(value)) and not SMALLEST <= found <= LARGEST:
        raise invalid(value, f"Use 0, or a positive number from {SMALLEST:g} to {LARGEST:g}.")
    return found


@dataclass(frozen=True)
class Whole:
    """A whole number from `low` to `high`."""

    low: int = 1
    high: float = 1_000_000

    def __call__(self, value: object) -> int:
        span = (
            f"from {self.low} to {self.high:,}" if self.high < math.inf else f"{self.low} or more"
        )
        found = number(value, f"a whole number, {span}")
        if not isinstance(found, int) or not self.low <= found <= self.high:
            raise invalid(value, f"Expected a whole number, {span}.")
        return found


SEED = Whole(0, math.inf)
PILOT_ROWS = Whole(50, 32_766)
"""Fewer rows tell nothing, and LAPACK cannot decompose the kernel matrix of more."""


@dataclass(frozen=True)
class Between:
    """A number from `low` to `high`."""

    low: float
    high: float

    def __call__(self, value: object) -> float:
        if not self.low <= (found := number(value)) <= self.high:
            raise invalid(value, f"Expected a number from {self.low:g} to {self.high:g}.")
        return found


@dataclass(frozen=True)
class Choice:
    """One of some words."""

    words: tuple[str, ...]

    def __call__(self, value: object) -> str:
        if not isinstance(value, str) or value not in self.words:
            raise invalid(value, suggest(value, self.words))
        return value


@dataclass(frozen=True)
class WordOr:
    """One word, such as `all`, or else a value of another kind."""

    word: str
    other: Reader

    def __call__(self, value: object) -> Any:
        try:
            return value if isinstance(value, str) and value == self.word else self.other(value)
        except BadValue as error:
            raise BadValue(f"{error} It may also be {self.word}.") from None


@dataclass(frozen=True)
class ListOf:
    """A list, which may be written without brackets if it has one item."""

    item: Reader
    fewest: int = 1
    most: int = 10_000
    distinct: bool = False

    def __call__(self, value: object) -> tuple[Any, ...]:
        items = tuple(map(self.item, value if isinstance(value, list | tuple) else [value]))
        repeats = self.distinct and len(set(items)) < len(items)
        if repeats or not self.fewest <= len(items) <= self.most:
            count = f"{self.fewest} to {self.most:,}" if self.fewest < self.most else self.most
            kind = "different values" if self.distinct else "values"
            raise invalid(list(items), f"Expected a list of {count} {kind}.")
        return items


def sizes(value: object) -> tuple[float, ...]:
    """Read an `axis` that may also hold infinity."""
    pieces = value if isinstance(value, list | tuple) else [value]
    finite = [each for each in pieces if str(each).lower() not in INFINITY]
    if len(finite) == len(pieces):
        return axis(value)
    return (*(axis(finite) if finite else ()), math.inf)


def axis(value: object) -> tuple[float, ...]:
    """Read a number, a range or a list of those, as distinct values in rising order."""
    expected = "a number, a range such as {log10: [-4, 2], points: 25}, or a list of those"
    values: list[float] = []
    for piece in value if isinstance(value, list | tuple) else [value]:
        values += spread(piece) if isinstance(piece, Mapping) else [number(piece, expected)]
        if len(values) > 10 * MOST_POINTS:
            raise BadValue(f"has over {10 * MOST_POINTS:,} values, which is the limit. Use fewer.")
    if not values:
        raise invalid(value, f"Expected {expected}.")
    return tuple(sorted({tidy(amount(each)) for each in values}))


def spread(piece: Mapping[Any, object]) -> list[float]:
    """Write out a range such as {log10: [-4, 2], points: 25}."""
    ends = ListOf(number, 2, 2)
    readers: dict[str, Reader] = {"log10": ends, "linear": ends, "points": Whole(2, MOST_POINTS)}
    found = {}
    for name, value in piece.items():
        if name not in readers:
            raise ConfigError(str(name), f"unknown key. {suggest(name, readers)}")
        try:
            found[name] = readers[name](value)
        except BadValue as error:
            raise ConfigError(name, str(error)) from None
    if len(found) != 2 or "points" not in found:
        raise BadValue("a range takes either log10 or linear, and points.")
    (first, last), steps = found.get("log10") or found["linear"], found["points"] - 1
    values = [(first * (steps - i) + last * i) / steps for i in range(steps + 1)]
    if "linear" in found:
        return values
    if max(abs(first), abs(last)) > 60:
        raise BadValue("log10 takes exponents: [-4, 2] runs from 0.0001 to 100.")
    return [10.0**value for value in values]
