"""A paper's points: placing each on the setting of an experiment that it stands for.

`matched_points` takes each line of the file through three steps. `_checked` reads its cells,
`_Matcher` finds our settings that it names, and `_require_quantity` asks whether we compute its
quantity there. docs/config.md describes the file.
"""

import re
from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from math import inf
from pathlib import Path
from typing import Any

import pandas as pd

from rffcurves.base.errors import InputError, suggest
from rffcurves.base.grid import (
    FORECAST,
    GRID_COLUMNS,
    NO_ERROR_RATE,
    QUANTITIES,
    RIDGES,
    SIMULATION,
    SOURCES,
    ridge_of,
)
from rffcurves.base.keys import INFINITY, BadValue, number
from rffcurves.config.definitions import OTHER_NAMES, READERS
from rffcurves.datasets.sources import File, Gaussian
from rffcurves.experiments.experiment import Member, Published, swept_cell
from rffcurves.experiments.setups import Curves, settings_of
from rffcurves.tables.read import read_cells

BEST = "best"
WORDS: dict[str, dict[str, Any]] = {name: {BEST: BEST} for name in RIDGES}
WORDS |= {name: dict.fromkeys(INFINITY, inf) for name in ("n_frequencies", "ratio")}
"""What a cell may hold in place of a number."""
OFFER = re.compile(r"(?<=\. )[A-Z](?:(?!\. [A-Z]).)*--[a-z-]+ .*?\[[a-z_]+\].*")
CURE = "Save the points as UTF-8 CSV, with commas, decimal points and a header on line 1."
"""The reader's messages end by offering an option. A file of points has none, and gets this."""
REQUIRED = ("quantity", "source", "value")
OPTIONAL = ("draws", "redrawn", "figure", "published_as", "skip")
KNOWN = (*REQUIRED, *OPTIONAL, *GRID_COLUMNS, *READERS)
ROUNDED = 0.005
"""Any setting of a point may be off by this share, so that three digits of it are enough."""
CLICKED = 0.05
"""Its x may be off by this share, if our next value is at least three times as far away."""
OUT_OF_REACH = "out of the pilot's reach"
Point = dict[str, Any]
"""The cells of one line that are not empty."""


def matched_points(published: Published, members: Sequence[Member]) -> pd.DataFrame:
    """Return the table `published`: a row for each point, with our values of its settings.

    A point on the curve of the best penalty has no `penalty`. `attrs["notes"]` holds sentences on
    whatever was not taken as it was written.
    """
    settings = [settings_of(member.setup) for member in members]
    numeric = {key for key in READERS if all(_is_number(each.get(key)) for each in settings)}
    table, notes = _selected(published, frozenset({"value", "draws", *GRID_COLUMNS} | numeric))
    ridge = "alpha" if "alpha" in settings[0] else "penalty"
    if ridge not in table and (other := ridge_of(table.columns)) in table:
        raise InputError(
            f"{published.points} gives {other}, but the experiment has {ridge}. Use the same one "
            "in both: docs/forecast.md converts them."
        )
    if published.best and ridge not in table:
        table = table.assign(**{ridge: BEST})
        notes.append("The points give no penalty, so they are held against the best one.")
    matcher = _Matcher(published, members, settings, list(table.columns))
    rows, first_line, unplaced = [], dict[tuple[Any, ...], int](), []
    for line, cells in zip(table.index, table.to_dict("records"), strict=True):
        try:
            point = _checked({str(k): cell for k, cell in cells.items() if cell == cell != ""})
            places = matcher.places(point | {"line": line})
            for place in places:
                key = (point["quantity"], point["source"], point["figure"], *place.values())
                if first_line.setdefault(key, line) != line:
                    raise InputError(
                        f"this is the point of line {first_line[key]} again. Remove one."
                    )
                named = {"line": line, "panel": _panel(point, place, published)}
                rest = {name: point.get(name) for name in ("quantity", "value", *OPTIONAL)}
                rows.append(named | {"source": point["source"]} | place | rest)
        except InputError as error:
            raise InputError(f"{published.points}, line {line}: {error}") from None
        unplaced += [line] * (not places)
    if not rows:
        cure = "Change published.where." if published.where else "Add one, or remove published."
        cure = "Raise simulate_up_to." if unplaced else cure
        raise InputError(f"{published.points} has no point for this experiment. {cure}")
    if unplaced and not published.is_shipped:
        notes.append(f"The fits of {_lines(unplaced)} lie beyond simulate_up_to, and are left out.")
    found = pd.DataFrame(rows).astype({ridge: float})
    found.attrs["notes"] = [f"{published.points}: {note}" for note in notes + matcher.notes()]
    return found


def require_values(points: pd.DataFrame, curves: pd.DataFrame, published: Published) -> None:
    """Refuse a point of a column that the tables turned out not to have.

    A point that a forecast does not reach is marked in `points` as one to skip.
    """
    keys = [key for key in curves if key in points and key not in ("ratio", *QUANTITIES)]
    keys = [key for key in keys if points[key].notna().all()]
    reached = curves.dropna(subset="test_mse")[keys].drop_duplicates().assign(is_reached=True)
    is_beyond = points[keys].merge(reached, how="left")["is_reached"].isna()
    points["skip"] = points["skip"].mask(is_beyond & (points["source"] == FORECAST), OUT_OF_REACH)
    for (quantity, source), rows in points.groupby(["quantity", "source"]):
        if quantity not in curves[curves["source"] == source].dropna(axis=1, how="all"):
            raise InputError(
                f"{published.points}, line {rows['line'].iloc[0]}: the {source} of this experiment "
                f"has no {quantity}. Name it in plot.y to see what it needs, or remove the line."
            )


@cache
def _read(path: Path, numbers: frozenset[str], stamp: int) -> pd.DataFrame:
    """Many experiments share a file. `stamp` tells whether it is still the same."""
    return read_points(path, sorted(numbers), ("quantity", "source"))


def read_points(path: Path, numbers: Sequence[str], text: Sequence[str]) -> pd.DataFrame:
    try:
        return read_cells(path, numbers, text, WORDS)
    except InputError as error:
        raise InputError(OFFER.sub(CURE, str(error))) from None


def _selected(published: Published, numbers: frozenset[str]) -> tuple[pd.DataFrame, list[str]]:
    """Return the lines that `published.where` selects, and a note on each column that we skip."""
    table = _read(published.path, numbers, published.path.stat().st_mtime_ns)
    header = f"{published.points}, line {table.attrs['header_line']}"
    foreign = [str(name) for name in table if name not in (*KNOWN, *published.where)]
    for name in foreign:
        if meant := _meant(name, [each for each in KNOWN if each not in table]):
            raise InputError(
                f"{header}: the column {name!r} is unknown. Did you mean {meant!r}? If it holds "
                "remarks, name it 'remarks'."
            )
    for name in (*REQUIRED, *published.where):
        if name not in table:
            raise InputError(f"{header}: there is no column {name!r}. Add it.")
    for name, values in published.where.items():
        wanted = [v for v in table[name].unique() if any(_agrees(v, each) for each in values)]
        table = table[table[name].isin(wanted)]
    notes = [f"The column {name!r} is none of ours, and is skipped." for name in foreign]
    return table.drop(columns=foreign), notes


def _meant(name: str, absent: list[str]) -> str | None:
    """Return the column of ours that `name` stands for, shortens or misspells, if there is one."""
    found = [OTHER_NAMES.get(name), *get_close_matches(name, absent, cutoff=0.75)]
    found += [each for each in absent if len(name) > 3 and each.startswith(name)]
    return next((each for each in found if each in absent), None)


def _checked(point: Point) -> Point:
    """Give the names our spelling, and fill in the optional columns."""
    for name in REQUIRED:
        if name not in point:
            raise InputError(f"{name} is empty. Fill it in, or remove the line.")
    found = dict(point)
    for name, words in (("quantity", QUANTITIES), ("source", SOURCES), ("published_as", SOURCES)):
        if name in point:
            found[name] = word = "_".join(point[name].lower().replace("-", " ").split())
            if word not in words:
                raise InputError(f"{name} {word!r} is unknown. {suggest(word, words)}")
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


@dataclass
class _Matcher:
    """Finds our settings for each point, and remembers the points that it had to move."""

    published: Published
    members: Sequence[Member]
    settings: Sequence[Mapping[str, Any]]
    """The config keys of each member."""
    columns: Sequence[str]
    moved: dict[int, tuple[str, float, float]] = field(default_factory=dict)
    """By line: the key, the value that was written, and ours."""

    def places(self, point: Point) -> list[Point]:
        """Return the swept values and the axes of our rows that the point is held against."""
        places = []
        for member in self._members_of(point):
            setup = member.setup
            assert isinstance(setup, Curves)
            _require_quantity(point, setup)
            place = self._on_grid(point, setup)
            if point["source"] != SIMULATION or (
                place["n_frequencies"] in setup.simulated_grid.n_frequencies
            ):
                places.append(dict(member.swept) | place)
        return places

    def notes(self) -> list[str]:
        if not self.moved:
            return []
        line = max(self.moved, key=lambda at: _distance(*self.moved[at][1:]))
        key, written, ours = self.moved[line]
        return [
            f"The x of {_lines(list(self.moved))} was moved to our nearest setting. The largest "
            f"move is on line {line}, from {key} {written:.4g} to {ours:.4g}."
        ]

    def _members_of(self, point: Point) -> list[Member]:
        """Return those with the point's settings. There are several if a key is being ranked."""
        for key in self.members[0].swept:
            varies = len({member.swept[key] for member in self.members}) > 1
            if varies and key not in (*point, self.published.ranks):
                raise self._missing(key, "is swept")
        fitting = list(zip(self.members, self.settings, strict=True))
        for key in (key for key in point if key in READERS and key not in GRID_COLUMNS):
            ours = [swept_cell(key, settings.get(key)) for _, settings in fitting]
            chosen = self._choose(point, key, ours, unit=float(key == "n_train"))
            fitting = [pair for pair, value in zip(fitting, ours, strict=True) if value == chosen]
        return [member for member, _ in fitting]

    def _on_grid(self, point: Point, setup: Curves) -> Point:
        place, n = dict[str, float | None](), setup.n_train
        for axis in setup.grid.axes:
            ours = getattr(setup.grid, axis)
            if axis == "n_frequencies" and "ratio" in point:
                ratios = [size / n for size in ours]
                size = ours[ratios.index(self._choose(point, "ratio", ratios, unit=1 / n))]
                if axis in point and self._choose(point, axis, ours, unit=1) != size:
                    raise InputError(f"ratio is not n_frequencies / {n}. Correct one of them.")
                place[axis] = size
            elif point.get(axis) == BEST:
                self._require_best(point, setup)
                place[axis] = None
            elif axis in point:
                unit = float(axis == "n_frequencies")
                value = self._choose(point, axis, ours or [0], unit)
                place |= {axis: value} if ours else {}
            elif len(ours) > 1:
                is_ratio = axis == "n_frequencies" and "ratio" in self.columns
                raise self._missing("ratio" if is_ratio else axis, "varies")
            elif ours:
                place[axis] = ours[0]
        return place | {"ratio": (place["n_frequencies"] or 0) / n}

    def _choose(self, point: Point, key: str, ours: Sequence[Any], unit: float) -> Any:
        """Return the one of our values that the point's cell stands for.

        `unit` is the step of a setting that we round to whole rows or frequencies, and else 0.
        """
        written, values = point[key], [value for value in dict.fromkeys(ours) if value is not None]
        if not (values and all(map(_is_number, [written, *values]))):
            if found := [value for value in values if _agrees(value, written)]:
                return found[0]
            raise _no_match(key, written, values[:6])
        if written == inf and inf in values:
            return inf
        if not (values := [value for value in values if value < inf]) or written == inf:
            raise _no_match(key, written, values[-1:])
        values.sort()
        at = bisect(values, written)
        nearest, *others = sorted(values[max(at - 2, 0) : at + 2], key=lambda v: abs(v - written))
        gap = abs(nearest - written)
        was_rounded = unit > 0 and round(nearest / unit, 6) % 1 == 0 and gap <= 0.500001 * unit
        if _agrees(nearest, written) or was_rounded:
            return nearest
        if others and self._is_x(key) and 3 * gap <= abs(others[0] - written):
            # A click on N = 0 is measured against the next size.
            size = nearest or others[0] * (unit > 0)
            if gap <= CLICKED * size:
                self.moved[point["line"]] = key, written, nearest
                return nearest
        raise _no_match(key, written, values[max(at - 1, 0) : at + 1])

    def _is_x(self, key: str) -> bool:
        """Whether a key that varies lies along the x axis. The others name a panel or a line."""
        sizes = {"n_frequencies", "ratio"}
        return not (sizes if key in sizes else {key}) & set(self.published.series)

    def _missing(self, key: str, why: str) -> InputError:
        if key not in self.columns:
            return InputError(f"{key} {why}, so the point must give its value. Add that column.")
        other = f", or write {BEST}" * (key in RIDGES and self.published.best)
        return InputError(f"the cell of {key} is empty, though {key} {why}. Fill it in{other}.")

    def _require_best(self, point: Point, setup: Curves) -> None:
        if not self.published.best:
            raise InputError("penalty is best, but we plot no such curve. Add plot.best: penalty.")
        if point["source"] == SIMULATION and setup.dense in RIDGES:
            raise InputError(
                "with dense: penalty, the simulation has no curve at the best penalty. Remove "
                "dense, or make source theory and published_as simulation."
            )


def _require_quantity(point: Point, setup: Curves) -> None:
    """Refuse a quantity that the settings show we will not have."""
    name, source, data = point["quantity"], point["source"], setup.data
    quantity = QUANTITIES[name]
    if source == FORECAST and quantity.needs_classes:
        raise InputError(f"{NO_ERROR_RATE} Change source, or remove the line.")
    if source not in quantity.sources and not (quantity.needs_outputs and source == SIMULATION):
        raise InputError(f"only {' or '.join(quantity.sources)} gives {name}. Change source.")
    if source not in setup.sources:
        raise InputError(f"the experiment has no {source}. Add it to sources, or change source.")
    if source == SIMULATION and quantity.needs_outputs and not setup.can_split_variance:
        raise InputError(f"a simulated {name} takes three runs for each data draw. Raise runs.")
    is_regression = (isinstance(data, File) and data.reading.task == "regression") or (
        isinstance(data, Gaussian) and not data.has_classes
    )
    if quantity.needs_classes and is_regression:
        raise InputError(
            f"{name} needs a target of classes. Change the target, or remove the line."
        )
    if "delta" in name:
        stem, parts = name.removesuffix("_cos").removesuffix("_sin"), setup.model.map_class.parts
        if name not in (ours := [stem] if parts == 1 else [f"{stem}_cos", f"{stem}_sin"]):
            raise InputError(f"these features have {' and '.join(ours)}. Change quantity.")


def _no_match(key: str, written: Any, nearest: Sequence[Any]) -> InputError:
    has = " and ".join(map(_text, nearest)) or "none"
    return InputError(
        f"the point matches no setting: its {key} is {_text(written)}, and the experiment's "
        f"nearest: {has}. If it stands for one of ours, write that in its cell. Otherwise give "
        f"the experiment {key} {_text(written)}, or remove the line."
    )


def _agrees(ours: Any, written: Any) -> bool:
    """Whole numbers must be equal. Text may differ in case, and `3 7` be `[3, 7]` or `3 v 7`."""
    if not _is_number(ours):
        return _words(ours) == _words(written)
    try:
        theirs = number(written)
    except BadValue:
        return False
    are_whole = ours % 1 == theirs % 1 == 0
    return bool(ours == theirs if are_whole else abs(ours - theirs) <= ROUNDED * abs(ours))


def _distance(written: float, ours: float) -> float:
    return abs(written / ours - 1) if ours else 0


@cache
def _words(text: object) -> list[str]:
    return [word for word in re.findall(r"[^\s,;\[\]'_-]+", str(text).lower()) if word != "v"]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _panel(point: Point, place: Point, published: Published) -> str:
    """Name the panel and the line of a point, as in "penalty=0.001"."""
    point = point | place
    terms = {key: point[key] for key in (*published.series, *[ridge_of(place)] * published.best)}
    if "ratio" in terms and published.ratios:
        terms["ratio"] = min(published.ratios, key=lambda ratio: abs(ratio - point["ratio"]))
    return ", ".join(f"{key}={BEST if v is None else _text(v)}" for key, v in terms.items())


def _text(value: Any) -> str:
    return f"{value:.9g}" if _is_number(value) else str(value)


def _lines(lines: Sequence[int]) -> str:
    return f"line {lines[0]}" if len(lines) == 1 else f"{len(lines)} lines"
