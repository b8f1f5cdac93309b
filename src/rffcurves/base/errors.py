"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches
from math import floor

MEMORY_VARIABLE = "RFFCURVES_MEMORY_GB"


class InputError(ValueError):
    """Something that the user can mend. Commands print the message, without a traceback."""

    __module__ = "rffcurves"  # Pickles and tracebacks then give the public name.


class TooLargeError(InputError, MemoryError):
    """A request needs more memory than the process can have."""


class AccuracyWarning(UserWarning):
    """The numbers are returned, but there is a reason to doubt them or to get them another way."""

    __module__ = "rffcurves"


class FarOffWarning(AccuracyWarning):
    """The theory's test MSE is off by the share `gap`, in an experiment that is not refused."""

    gap: float


def require_bytes(needed: float, available: float, what: str, cure: str = "") -> None:
    """Refuse `what` if it does not fit. `cure` is advice for this case, which the message adds."""
    if needed > available:
        # Rounded apart, so that the two never look equal.
        left = floor(max(available, 0) / 1e8) / 10
        raise TooLargeError(
            f"{what} needs about {max(needed / 1e9, left + 0.1):,.1f} GB of memory, and "
            f"{left:,.1f} GB is available. {cure}{' ' * bool(cure)}Use fewer rows, grid points or "
            f"runs, or a machine with more memory. {MEMORY_VARIABLE} sets how much we may use."
        )


class ConfigError(InputError):
    """A mistake in the config. Its message starts with the key at fault."""

    def __init__(self, key: str, problem: str):
        super().__init__(f"{key}: {problem}")


def suggest(word: object, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to `word`, or else lists the choices."""
    by_spelling = {choice.lower(): choice for choice in choices}
    typed = str(word)[:100].lower() if isinstance(word, str | int | float) else ""
    begun = [choice for choice in by_spelling if len(typed) > 3 and choice.startswith(typed)]
    if close := get_close_matches(typed, by_spelling, n=1) or begun:
        return f"Did you mean {by_spelling[close[0]]!r}?"
    names = list(by_spelling.values())
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."
