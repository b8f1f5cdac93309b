"""A paper's points, each placed on the setting of an experiment that it stands for."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from rffcurves.config.definitions import READERS, key_advice
from rffcurves.core.errors import InputError, suggest
from rffcurves.core.schema.experiment import Member, swept_cell
from rffcurves.core.schema.grid import AXES, GRID_COLUMNS
from rffcurves.core.schema.published import Published
from rffcurves.core.schema.quantities import QUANTITIES, SIMULATION, SOURCES
from rffcurves.core.schema.records import settings_of
from rffcurves.core.schema.setups import Curves
from rffcurves.core.schema.values import BadValue, number
from rffcurves.data.tables.points import read_points

REQUIRED = ("quantity", "source", "value")
OPTIONAL = ("draws", "redrawn", "figure", "published_as", "skip")
CLOSE = 0.005
"""A point's setting may be off by this share, so that three digits of it are enough."""
Point = dict[str, Any]
"""The cells of one line that are not empty."""


def matched_points(published: Published, members: Sequence[Member]) -> pd.DataFrame:
    """Return the table `published`: a row for each point, with our values of its settings."""
    settings = [settings_of(member.setup) for member in members]
    numeric = {key for key in READERS if all(_is_number(each.get(key)) for each in settings)}
    rows, seen = [], dict[tuple[Any, ...], int]()
    for line, written in _selected(
        published, frozenset({"value", "draws", *GRID_COLUMNS} | numeric)
    ):
        try:
            point = _checked(written)
            for place in _places(point, published, members, settings):
                key = (point["quantity"], point["source"], point["figure"], *place.values())
                if seen.setdefault(key, line) != line:
                    raise InputError(f"this is the point of line {seen[key]} again. Remove one.")
                panel = ", ".join(_term(k, (point | place)[k], published) for k in published.series)
                rest = {name: point.get(name) for name in ("quantity", "value", *OPTIONAL)}
                rows.append(
                    {"line": line, "panel": panel, "source": point["source"]} | place | rest
                )
        except InputError as error:
            raise InputError(f"{published.points}, line {line}: {error}") from None
    if not rows:
        cure = "Change published.where." if published.where else "Add one, or remove published."
        raise InputError(f"{published.points} has no point for this experiment. {cure}")
    return pd.DataFrame(rows)


@cache
def _read(path: Path, numbers: frozenset[str], stamp: int) -> pd.DataFrame:
    """Many experiments share a file. `stamp` tells whether it is still the same."""
    return read_points(path, numbers=sorted(numbers), text=("quantity", "source"))


def _selected(published: Published, numbers: frozenset[str]) -> Iterator[tuple[int, Point]]:
    table = _read(published.path, numbers, published.path.stat().st_mtime_ns)
    known = [*REQUIRED, *OPTIONAL, *GRID_COLUMNS, *READERS]
    header = f"{published.points}, line {table.attrs['header_line']}"
    for name in table:
        if name not in known:
            advice = key_advice(str(name), known)
            raise InputError(f"{header}: the column {name!r} is unknown. {advice}")
    for name in (*REQUIRED, *published.where):
        if name not in table:
            raise InputError(f"{header}: there is no column {name!r}. Add it.")
    for name, values in published.where.items():
        wanted = [v for v in table[name].unique() if any(_agrees(v, each) for each in values)]
        table = table[table[name].isin(wanted)]
    for line, cells in zip(table.index, table.to_dict("records"), strict=True):
        yield line, {str(name): cell for name, cell in cells.items() if cell == cell != ""}


def _checked(point: Point) -> Point:
    """Give the names our spelling, and fill in the optional columns."""
    for name in REQUIRED:
        if name not in point:
            raise InputError(f"{name} is empty. Fill it in, or remove the line.")
    found = {"published_as": point["source"]} | point
    for name, words in (("quantity", QUANTITIES), ("source", SOURCES), ("published_as", SOURCES)):
        found[name] = "_".join(found[name].lower().replace("-", " ").split())
        if found[name] not in words:
            raise InputError(f"{name} {found[name]!r} is unknown. {suggest(found[name], words)}")
    quantity = QUANTITIES[found["quantity"]]
    if found["source"] not in quantity.sources and not quantity.needs_outputs:
        sources = " or ".join(quantity.sources)
        raise InputError(f"only {sources} gives {found['quantity']}. Change source.")
    if not (point.get("draws", 1) >= 1 and point.get("draws", 1) % 1 == 0):
        raise InputError("draws counts data draws. Give a whole number from 1, or leave it empty.")
    if not abs(point["value"]) < 1e300:
        raise InputError("value must be a finite number. Correct it, or remove the line.")
    answer = str(point.get("redrawn", "no")).lower()
    if answer not in ("yes", "no", "true", "false"):
        raise InputError(f"redrawn is {point['redrawn']!r}. Write yes or no.")
    found["redrawn"] = answer in ("yes", "true")
    if point["value"] == 0:
        found.setdefault("skip", "no relative deviation from 0 exists")
    return found | {name: swept_cell(name, found.get(name, "")) for name in ("figure", "skip")}


def _places(
    point: Point,
    published: Published,
    members: Sequence[Member],
    settings: Sequence[Mapping[str, Any]],
) -> list[Point]:
    """Return the swept values and the axes of our rows that the point is held against."""
    for key in members[0].swept:
        if key not in (*point, published.ranks) and len({m.swept[key] for m in members}) > 1:
            raise InputError(f"{key} is swept, so the point must give its value. Add that column.")
    fitting = list(zip(members, settings, strict=True))
    for key in (key for key in point if key in READERS and key not in GRID_COLUMNS):
        ours = [swept_cell(key, each.get(key)) for _, each in fitting]
        if (best := _nearest(point[key], ours)) is None:
            raise _no_match(key, point[key], ours)
        fitting = [pair for pair, value in zip(fitting, ours, strict=True) if value == best]
    places = []
    for member, _ in fitting:
        setup = member.setup
        assert isinstance(setup, Curves)
        if point["source"] not in setup.sources:
            raise _no_match("source", point["source"], setup.sources)
        place = _on_grid(point, setup)
        sizes = (
            setup.simulated_grid if point["source"] == SIMULATION else setup.grid
        ).n_frequencies
        if place["n_frequencies"] in sizes:  # Else it lies beyond `simulate_up_to`.
            places.append(dict(member.swept) | place)
    return places


def _on_grid(point: Point, setup: Curves) -> Point:
    place, n = {}, setup.n_train
    for axis in AXES:
        ours = getattr(setup.grid, axis)
        if axis == "n_frequencies" and "ratio" in point:
            # A simulation rounds N, so its N/n can be off by more than a point's digits are.
            size = _around(ours, point["ratio"] * n)[0]
            if abs(size - point["ratio"] * n) > max(CLOSE * size, 0.5 * (size % 1 == 0) + 1e-9):
                raise _no_match("ratio", point["ratio"], [N / n for N in ours])
            ours = [size]
        if axis in point:
            if (value := _nearest(point[axis], _around(ours or [0], point[axis]))) is None:
                raise _no_match(axis, point[axis], ours)
        elif len(ours) > 1:
            raise InputError(f"{axis} varies, so the point must give its value. Add that column.")
        elif ours:
            value = ours[0]
        if ours:
            place[axis] = value
    return place | {"ratio": place["n_frequencies"] / n}


def _around(axis: Sequence[float], value: float) -> list[float]:
    """Return the neighbours of `value` on a sorted axis, the nearer first."""
    at = bisect(axis, value)
    return sorted(axis[max(at - 1, 0) : at + 1], key=lambda each: abs(each - value))


def _nearest(written: Any, ours: Sequence[Any]) -> Any:
    """Return the one of our values that a cell stands for, or None."""
    found = [value for value in ours if _agrees(value, written)]
    if len(found) > 1 and _is_number(written):
        return min(found, key=lambda value: abs(value - written))
    return next(iter(found), None)


def _agrees(ours: Any, written: Any) -> bool:
    """Whole numbers must be equal. Text may differ in case, and `3 7` be `[3, 7]` or `3 v 7`."""
    if not _is_number(ours):
        return _words(ours) == _words(written)
    try:
        theirs = number(written)
    except BadValue:
        return False
    are_whole = ours % 1 == theirs % 1 == 0
    return bool(ours == theirs if are_whole else abs(ours - theirs) <= CLOSE * abs(ours))


@cache
def _words(text: object) -> list[str]:
    return [word for word in re.findall(r"[^\s,;\[\]'_-]+", str(text).lower()) if word != "v"]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _no_match(key: str, written: Any, ours: Sequence[Any]) -> InputError:
    values = list(dict.fromkeys(value for value in ours if value is not None))
    if _is_number(written) and all(map(_is_number, values)):
        values = sorted(_around(sorted(values), written))
    has = " and ".join(map(_text, values[:6])) or "none"
    return InputError(
        f"the point matches no setting: its {key} is {_text(written)}, and the experiment's "
        f"nearest: {has}. Add that value to the experiment, or correct or remove the line."
    )


def _term(key: str, value: Any, published: Published) -> str:
    if key == "ratio" and published.ratios:
        value = min(published.ratios, key=lambda ratio: abs(ratio - value))
    return f"{key}={_text(value)}"


def _text(value: Any) -> str:
    return f"{value:.9g}" if _is_number(value) else str(value)


def require_values(points: pd.DataFrame, curves: pd.DataFrame, published: Published) -> None:
    """Refuse a point of a column that this data or this model turned out not to have."""
    for (quantity, source), rows in points.groupby(["quantity", "source"]):
        if quantity not in curves[curves["source"] == source].dropna(axis=1, how="all"):
            raise InputError(
                f"{published.points}, line {rows['line'].iloc[0]}: the {source} of this experiment "
                f"has no {quantity}. Name it in plot.y to see what it needs, or remove the line."
            )
