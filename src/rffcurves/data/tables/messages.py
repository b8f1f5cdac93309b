"""The phrases that notes and errors share."""

import shlex
from collections.abc import Sequence


def flag(key: str, value: object) -> str:
    """Name an option both ways: as the command's flag, and as an experiment's key."""
    return f"--{key.replace('_', '-')} {shlex.quote(str(value))} [{key}]"


def listing(items: Sequence[object]) -> str:
    """Join the first few items, and count the rest."""
    shown = ", ".join(repr(item) for item in items[:6])
    return shown if len(items) <= 6 else f"{shown} and {len(items) - 6} more"


def on_lines(numbers: Sequence[int]) -> str:
    """Return "line 3" or "lines 3, 8"."""
    return f"line{'s' if len(numbers) > 1 else ''} {listing(numbers)}"
