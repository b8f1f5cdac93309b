"""Turning an axis of the config into its values."""

from typing import Any

from rffcurves.core.errors import ConfigError


def tidy(value: float) -> float:
    """Round to the digits that tables keep, so that 0.15 is 0.15 on every machine."""
    return float(f"{value:.12g}")


def expand_axis(axis: Any, key: str) -> list[float]:
    """Return the distinct values of a number, a range or a list of those, in rising order."""
    values: set[float] = set()
    for piece in axis if isinstance(axis, list) else [axis]:
        values.update(map(tidy, _range(piece, key) if isinstance(piece, dict) else [piece]))
    if outside := [value for value in values if value and not 1e-60 <= value <= 1e60]:
        raise ConfigError(key, f"{min(outside):g} is not valid. Use 0, or from 1e-60 to 1e60.")
    return sorted(values)


def _range(piece: dict[str, Any], key: str) -> list[float]:
    if ("log10" in piece) == ("linear" in piece):
        raise ConfigError(key, "a range takes either log10 or linear, and points.")
    first, last = piece.get("log10") or piece["linear"]
    steps = piece["points"] - 1
    values = [(first * (steps - i) + last * i) / steps for i in range(steps + 1)]
    if "linear" in piece:
        return values
    if max(abs(first), abs(last)) > 60:
        raise ConfigError(key, "log10 takes exponents: [-4, 2] runs from 0.0001 to 100.")
    return [10.0**value for value in values]
