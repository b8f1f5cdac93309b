"""A column of cells, and what one cell holds: a number, a truth value, nothing, or text."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

BOOLEANS = {"false": 0.0, "true": 1.0}

# Not NFKC, which would turn 10² into 102.
_TYPOGRAPHY = str.maketrans("−–－＋．’\u00a0\u2007\u2009\u202f", "---+.'    ", "\u200b\ufeff")
_MISSING = re.compile(
    r"|na|n/a|<na>|null|\?|[+-]?(nan|inf|infinity)|#(n/a|nv|[a-z/0]+[!?])", re.IGNORECASE
)


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"
    digits = rf"(?:\d+|{grouped}|{lakhs})(?:{decimal}\d*)?|{decimal}\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?\d+)?")


NUMBER = {".": _number_pattern(r"\.", ","), ",": _number_pattern(",", r"\.")}


@dataclass(frozen=True)
class Column:
    """The cells of a column, as text or as an array of numbers, and where each comes from."""

    name: str
    cells: Sequence[str] | NDArray[Any]
    positions: Sequence[int]
    unit: str = "line"

    def place(self, row: int) -> str:
        """Say where a cell is, for a message."""
        return f"{self.unit} {self.positions[row]}, column {self.name!r}"


def plain(text: str) -> str:
    """Replace typographic signs and spaces with those of ASCII, and trim."""
    return (text if text.isascii() else text.translate(_TYPOGRAPHY)).strip()


def tidy(name: str) -> str:
    """Return a name or label with single spaces and composed accents."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\u200b", "").split())


def folded(name: str) -> str:
    """Return the form in which names and labels are compared."""
    return tidy(name).casefold()


def decimal_marks(cell: str) -> list[str]:
    """Return the decimal marks with which the cell is a number: none, one or both."""
    text = plain(cell)
    return [mark for mark, pattern in NUMBER.items() if pattern.fullmatch(text)]


def is_value(cell: str) -> bool:
    """Tell whether the cell is a number or a truth value."""
    return bool(decimal_marks(cell)) or plain(cell).lower() in BOOLEANS


def is_missing(cell: str) -> bool:
    """Tell whether the cell is empty, or stands for a value that is missing or infinite."""
    return _MISSING.fullmatch(plain(cell)) is not None


def is_text(cell: str) -> bool:
    """Tell whether the cell could be a name or a label."""
    return not is_value(cell) and not is_missing(cell)
