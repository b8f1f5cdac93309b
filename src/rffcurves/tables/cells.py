"""What a column's cells hold: names, labels, and numbers as people write them.

The phrases that the reader's notes and errors share are here too.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import index
from string import capwords
from typing import Any, Literal, SupportsIndex

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rffcurves.base.errors import InputError, TooLargeError
from rffcurves.base.machine import available_memory
from rffcurves.tables.options import flag

EMPTY = "The file is empty. Save or export the data again."
IF_QUANTITY = "If it is a quantity, save it without leading zeros."
TOO_LARGE = "The table does not fit in memory. Save fewer rows or columns, or use a larger machine."

Kind = Literal["empty", "numbers", "truth values", "categories", "dates", "names or free text"]

_TRUTH = {"false": 0.0, "true": 1.0}
# Unicode's NFKC form would do more, but it turns 10² into 102.
_TYPOGRAPHY = str.maketrans("−–－＋．’\u00a0\u2007\u2009\u202f", "---+.'    ", "\u200b\ufeff")
_MISSING = re.compile(
    r"|(?-i:NA|na)|n/a|<na>|null|\\n|\?|[+-]?nan|#(n/a|nv|[a-z/0]+[!?])", re.IGNORECASE
)
# These mean a missing value among numbers, but are ordinary labels in a column of text, as Na is.
_MISSING_NUMBER = {"none", ".", "na"}
_MONEY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF)"
_WITH_UNIT = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-]?)(?P<before>{_MONEY})? ?(?P<number>[+-]?[\d.,][\d.,' ]*?)"
    rf"(?P<minus>-)? ?(?P<after>{_MONEY}|%|[a-zA-Zµ°][a-zA-Złč²³/]{{0,7}})?(?(open)\))"
)
_MONTH = r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{1,4}}([-/.])\d\d?\2\d{{1,4}}|\d\d?:\d\d).*|\d{{4}}-\d\d|.*{_MONTH}[ ,/-]+\d.*"
    rf"|\d+[ .-]+{_MONTH}",
    re.IGNORECASE,
)


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"
    digits = rf"(?:\d+|{grouped}|{lakhs})(?:{decimal}\d*)?|{decimal}\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?\d+)?")


_NUMBER = {".": _number_pattern(r"\.", ","), ",": _number_pattern(",", r"\.")}


class Doubt(str):
    """A note on a decision that may well be wrong. It is shown as a warning."""


def cleaned(name: str) -> str:
    """Return a name or label with single spaces and composed accents."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\u200b", "").split())


def folded(name: str) -> str:
    """Return the form in which names and labels are compared."""
    return cleaned(name).casefold()


def are_one_word(spellings: Collection[str]) -> bool:
    """Tell whether labels that differ at most in letter case can only mean the same.

    A word is typed in lower, UPPER or Title case as it comes. In a short code or in mixed case,
    as with mW and MW, the case may carry the meaning.
    """
    return len(set(spellings)) == 1 or all(
        (sum(map(str.isalpha, each)) >= 4 or each.lower() in ("yes", "no"))
        and each in (each.lower(), each.upper(), each.title(), each.capitalize(), capwords(each))
        for each in spellings
    )


def listing(items: Sequence[object]) -> str:
    """Join the first few items, and count the rest."""
    shown = ", ".join(repr(item) for item in items[:6])
    return shown if len(items) <= 6 else f"{shown} and {len(items) - 6} more"


def on_lines(numbers: Sequence[int], noun: str = "line") -> str:
    """Return "line 3" or "lines 3, 8"."""
    return f"{noun}{'s' if len(numbers) > 1 else ''} {listing(numbers)}"


def require_table_fits(needed: float) -> None:
    """Refuse a table that needs more bytes than are left."""
    if needed > available_memory():
        raise TooLargeError(TOO_LARGE)


def _plain(cell: str) -> str:
    """Replace typographic signs and spaces with those of ASCII, and trim."""
    return (cell if cell.isascii() else cell.translate(_TYPOGRAPHY)).strip()


def _marks(number: str) -> list[str]:
    """Return the decimal marks with which the text is a number: none, one or both."""
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(number)]


def _number_and_unit(cell: str) -> tuple[str, str]:
    """Split "$5", "12%" or "3 kg". Accountants' (5) and 5- are -5. Other text has the number ""."""
    if len(text := _plain(cell)) > 1000:  # The patterns would take seconds on a huge cell.
        return "", ""
    if _NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text):
        return text, ""
    if match := _WITH_UNIT.fullmatch(text):
        number = "-" * bool(match["open"] or match["minus"]) + match["sign"] + match["number"]
        if _marks(number):
            return number, (match["before"] or "") + (match["after"] or "")
    return "", ""


def is_value(cell: str) -> bool:
    """Tell whether the cell is a truth value or a number, perhaps of money or in percent."""
    number, unit = _number_and_unit(cell)
    return (bool(number) and not unit[:1].isalpha()) or _plain(cell).lower() in _TRUTH


def is_money(unit: str) -> bool:
    return re.fullmatch(_MONEY, unit) is not None


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(_plain(cell)) is not None


def is_text(cell: str) -> bool:
    """Tell whether the cell could be a name or a label."""
    return not is_value(cell) and not is_missing(cell)


@dataclass(frozen=True, eq=False)
class Column:
    """An array of numbers or of text, and where each of its cells stands in the file."""

    name: str
    cells: NDArray[Any]
    positions: Sequence[int]
    position_name: str = "line"
    """What messages call a position: a "line" of text, or an "index" of an array."""

    @property
    def is_parsed(self) -> bool:
        """Whether the cells are numbers already, and not text that has yet to be read."""
        return self.cells.dtype.kind in "iuf"

    @cached_property
    def counts(self) -> dict[str, int]:
        """How often each text occurs, in the order of the rows. Missing values do not count."""
        counts = Counter(self.cells.tolist())
        return {str(cell): count for cell, count in counts.items() if not is_missing(str(cell))}

    @cached_property
    def numerals(self) -> dict[str, tuple[str, str]]:
        """The number and the unit of each text that has a number."""
        return {cell: parts for cell in self.counts if (parts := _number_and_unit(cell))[0]}

    @cached_property
    def padded(self) -> str | None:
        """A cell that shows the column to hold codes, as 01001 does among 90210 and 10001.

        A code keeps its leading zeros, and a quantity has none, but for a stray 05 among 5 and 12.
        """
        if self.is_parsed or not all(cell.strip().isdecimal() for cell in self.counts):
            return None
        digits = {cell.strip() for cell in self.counts}
        padded = sorted(cell for cell in digits if cell[0] == "0" and cell != "0")
        widths = set(map(len, digits))
        is_fixed = len(widths) == 1 and len(padded) >= (1 if max(widths) > 2 else 2)
        return padded[0] if is_fixed or 2 * len(padded) > len(digits) else None

    @property
    def unit(self) -> str:
        """The unit of a column of numbers, or "" if it has none."""
        return "" if self.is_parsed else max((u for _, u in self.numerals.values()), default="")

    @cached_property
    def kind(self) -> Kind:
        """What most of the column is. Numbers with a few words among them are still numbers."""
        if self.is_parsed:
            return "empty" if np.isnan(self.cells).all() else "numbers"
        counts = self.counts
        rows = sum(counts.values())

        def mostly(cells: Sequence[str]) -> bool:
            return 2 * len(cells) > len(counts) or 2 * sum(counts[cell] for cell in cells) >= rows

        if not counts:
            return "empty"
        if mostly([cell for cell in counts if _plain(cell).lower() in _TRUTH]):
            return "truth values"
        units = {unit for _, unit in self.numerals.values()}
        # Letters after a number are a unit in "5 kg", but not in the category "4WD" beside "FWD".
        has_unit = len(units) == 1 and len(self.numerals) >= min(len(counts), 12)
        numbers = [cell for cell in self.numerals if has_unit or is_value(cell)]
        words = sorted(counts.keys() - set(numbers))
        coded = [word for word in words if re.search(r"\d", word)]
        # A word among numbers is usually a typing mistake, which `to_numbers` refuses. But a scale
        # such as 0, 1, 2, 3+ and a list of ticket numbers such as 113803, A/5 21171 are text.
        recur = len(counts) <= 12 and all(counts[word] >= 5 for word in words)
        is_scale = recur and (coded == words or len(words) > len(numbers))
        is_serial = len(coded) >= max(20, len(counts) / 10) and not units - {""}
        if mostly(numbers) and not (words and (is_scale or is_serial)) and not self.padded:
            return "numbers"
        if mostly([cell for cell in counts if _DATE.fullmatch(_plain(cell))]):
            return "dates"
        is_varied = len(counts) == rows or len(counts) > max(20, rows / 2)
        return "names or free text" if is_varied else "categories"

    def place(self, cell: object) -> str:
        """Say where a value first stands, for a message."""
        return self.place_of(np.flatnonzero(self.cells == cell)[0])

    def place_of(self, row: SupportsIndex) -> str:
        return f"{self.position_name} {self.positions[index(row)]}, column {self.name!r}"

    def mapped(self, values: dict[str, Any]) -> "pd.Series[Any]":
        return pd.Series(self.cells, dtype=object).map(values)


def settled_decimal(columns: Sequence[Column]) -> tuple[str, str] | None:
    """Return the mark of the first number that can be read in one way only, and that number."""
    for column in columns:
        if not column.is_parsed and column.kind == "numbers":
            for number, _ in column.numerals.values():
                if len(marks := _marks(number)) == 1:
                    return marks[0], number
    return None


def find_decimal(columns: Sequence[Column], delimiter: str, notes: list[str]) -> str:
    """Return the decimal mark, or refuse numbers that can be read in two ways."""
    if settled := settled_decimal(columns):
        if settled[0] == ",":
            notes.append(f"Took the comma as the decimal mark, as in {settled[1]!r}.")
        return settled[0]
    for mark in ",.":
        unparsed = (c for c in columns if not c.is_parsed and c.kind == "numbers")
        doubts = ((c, cell) for c in unparsed for cell in c.numerals if mark in cell)
        if (doubt := next(doubts, None)) is None:
            continue
        example = f"{doubt[1].strip()!r} ({doubt[0].place(doubt[1])})"
        # 1.234 is an everyday number, except in the files of those who write decimal commas.
        if mark == "," or delimiter == ";":
            raise InputError(
                f"{example} is ambiguous: its mark may be a decimal mark or separate thousands. "
                f"Pass {flag('decimal', ',')} if decimals follow a comma, or "
                f"{flag('decimal', '.')} if they follow a point."
            )
        if delimiter != ",":
            notes.append(
                f"Took the point in {example} as a decimal mark. "
                f"If it separates thousands, pass {flag('decimal', ',')}."
            )
    return "."


def to_numbers(
    column: Column, decimal: str, cure: str, remarks: dict[str, list[str]]
) -> NDArray[np.float64]:
    """Return the column as finite numbers, with NaN for a missing value.

    `cure` ends the message of a refusal. `remarks` maps a note, such as "Removed the thousands
    separators", to the columns that it is true of, and this column is added where it applies.
    """

    def refusal(cell: Any, problem: str) -> InputError:
        return InputError(f"{str(cell).strip()[:40]!r} ({column.place(cell)}) {problem}{cure}.")

    def remark(note: str) -> None:
        remarks.setdefault(note, []).append(column.name)

    infinite = "is infinite or too large. Mend it, or empty the cell"
    if column.is_parsed:
        if np.isinf(column.cells).any():
            raise refusal(column.cells[np.isinf(column.cells)][0], infinite)
        return column.cells
    values: dict[str, float] = {}
    if column.kind == "truth values":
        for cell in column.counts:
            if _plain(cell).lower() not in _TRUTH:
                raise refusal(cell, "is neither TRUE nor FALSE. Write the column in one way")
            values[cell] = _TRUTH[_plain(cell).lower()]
        remark("Read TRUE as 1 and FALSE as 0")
        return column.mapped(values).to_numpy(np.float64)

    units = pd.Series([unit for _, unit in column.numerals.values()], dtype=object).value_counts()
    signs = [unit for unit in map(str, units.index) if is_money(unit)]
    # People leave a currency sign off some cells, but a bare 12 among percentages is ambiguous.
    allowed = {signs[0], ""} if signs else set(units.index[:1])
    separators, has_thousands = str.maketrans(decimal, ".", ",.' ".replace(decimal, "")), False
    for cell in column.counts:
        number, unit = column.numerals.get(cell, ("", ""))
        if not number and _plain(cell).lower() in _MISSING_NUMBER:
            continue
        if not number and re.fullmatch(r"[+-]?inf(inity)?", _plain(cell).lower()):
            raise refusal(cell, infinite)
        if not number:
            problem = f"is not a number. Write one such as -12{decimal}5, or empty the cell"
            raise refusal(cell, problem)
        if unit not in allowed:
            raise refusal(cell, "has another unit than the rest of its column. Use one unit")
        if not _NUMBER[decimal].fullmatch(number):
            raise refusal(
                cell,
                f"does not fit the decimal {'point' if decimal == '.' else 'comma'} that the file "
                f"is read with. Use one mark, or pass {flag('decimal', *_marks(number))}",
            )
        digits = number.translate(separators)
        values[cell], has_thousands = float(digits), has_thousands or len(digits) < len(number)
        if abs(values[cell]) == np.inf:
            raise refusal(cell, infinite)
    if has_thousands:
        remark("Removed the thousands separators")
    for unit in allowed - {""}:
        remark(f"Kept the numbers and removed the {unit!r}")
    return column.mapped(values).to_numpy(np.float64)


def bare_numbers(column: Column, decimal: str, cure: str) -> NDArray[np.float64]:
    """Like `to_numbers`, but convert nothing: refuse a unit or a truth value too."""
    for cell in () if column.is_parsed else column.counts:
        if column.numerals.get(cell, ("", ""))[1] or _plain(cell).lower() in _TRUTH:
            raise InputError(
                f"{cell.strip()[:40]!r} ({column.place(cell)}) is not a plain number. "
                f"Write one such as -12{decimal}5{cure}."
            )
    return to_numbers(column, decimal, cure, {})


def to_labels(
    column: Column, notes: list[str], keep_case: bool | None, known: Iterable[str] = ()
) -> "pd.Series[Any]":
    """Return the text, with one spelling for labels that differ only in spaces or letter case.

    That is the spelling among the `known` labels of the training rows, or else the commonest.
    Unless `keep_case` decides it, a difference of case that may have a meaning is refused.
    """
    if column.is_parsed:
        column = replace(column, cells=column.cells.astype(str))
    key, counts = cleaned if keep_case else folded, column.counts
    spellings: dict[str, list[str]] = {}
    for cell in sorted(counts, key=lambda cell: -counts[cell]):
        spellings.setdefault(key(cell), []).append(cell)
    if column.padded:
        notes.append(
            f"Took {column.name!r} for codes, since {column.padded!r} starts with a zero. "
            + IF_QUANTITY
        )
    trained = {key(label): label for label in known}
    chosen = {name: trained.get(name, cleaned(same[0])) for name, same in spellings.items()}
    for name, same in spellings.items():
        if keep_case is None and not are_one_word([chosen[name], *map(cleaned, same)]):
            other = next(cell for cell in same if cleaned(cell) != chosen[name])
            raise InputError(
                f"{other.strip()[:40]!r} ({column.place(other)}) differs only in letter case from "
                f"{chosen[name][:40]!r}{' of the training rows' * (name in trained)}. Pass "
                "--keep-case [keep_case: true] if they mean different things, or --no-keep-case "
                "[keep_case: false] if they are one label."
            )
    merged = [same for same in spellings.values() if len(same) > 1]
    notes += [f"Took {listing(same)} as one label." for same in merged[:6]]
    labels = column.mapped({cell: chosen[key(cell)] for cell in counts})
    return labels if counts else labels.astype(object)
