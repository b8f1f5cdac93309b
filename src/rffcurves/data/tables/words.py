"""How names are compared, and the phrases that notes and errors share."""

import unicodedata
from collections.abc import Sequence

from rffcurves.core.errors import TooLargeError
from rffcurves.core.system.memory import available_memory

EMPTY = "The file is empty. Save or export the data again."
IF_QUANTITY = "If it is a quantity, save it without leading zeros."
TOO_LARGE = "The table does not fit in memory. Save fewer rows or columns, or use a larger machine."


class Doubt(str):
    """A note on a decision that may well be wrong. It is shown as a warning."""


def cleaned(name: str) -> str:
    """Return a name or label with single spaces and composed accents."""
    return " ".join(unicodedata.normalize("NFC", name).replace("\u200b", "").split())


def folded(name: str) -> str:
    """Return the form in which names and labels are compared."""
    return cleaned(name).casefold()


def listing(items: Sequence[object]) -> str:
    """Join the first few items, and count the rest."""
    shown = ", ".join(repr(item) for item in items[:6])
    return shown if len(items) <= 6 else f"{shown} and {len(items) - 6} more"


def on_lines(numbers: Sequence[int], noun: str = "line") -> str:
    """Return "line 3" or "lines 3, 8"."""
    return f"{noun}{'s' if len(numbers) > 1 else ''} {listing(numbers)}"


def require_room(needed: float) -> None:
    """Refuse a table that needs more bytes than are left."""
    if needed > available_memory():
        raise TooLargeError(TOO_LARGE)
