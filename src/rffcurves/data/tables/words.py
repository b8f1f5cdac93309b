"""How names are compared, and the phrases that notes and errors share."""

import unicodedata
from collections.abc import Collection, Sequence
from string import capwords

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


def require_room(needed: float) -> None:
    """Refuse a table that needs more bytes than are left."""
    if needed > available_memory():
        raise TooLargeError(TOO_LARGE)
