"""Completing an experiment's `plot` from its grid, so that a bad one fails before any job."""

from typing import Any

from rffcurves.core.errors import ConfigError, suggest
from rffcurves.core.quantities import DECOMPOSITION, ERRORS, QUANTITIES

MOST_PANELS = 12


def complete_plot(plot: dict[str, Any], settings: dict[str, Any], by_ratio: bool) -> dict[str, Any]:
    """Return `style`, `x`, `y`, `panels` (a list), both scales and, if given, `y_limits`.

    `by_ratio` tells that the experiment gave its sizes as N/n.
    """
    names = ("n_frequencies", "penalty", "noise_variance")
    axes = {name: settings[name] for name in names if name in settings}
    chosen = {key: _axis(plot[key]) for key in ("x", "panels") if key in plot}
    # A choice of an axis that is fixed here was inherited from another grid, and lapses.
    varying = [name for name, values in axes.items() if len(values) > 1]
    if chosen.get("x") in varying:
        x = chosen["x"]
    else:
        x = max(varying or axes, key=lambda name: (name != chosen.get("panels"), len(axes[name])))
        if "x" in chosen:
            plot = {key: value for key, value in plot.items() if not key.startswith("x")}
    if "x" in plot and chosen.get("panels") == x:
        raise ConfigError("plot.panels", "is the same axis as plot.x. Change one of them.")

    shown = {_axis(plot[key]): plot[key] for key in ("panels", "x") if key in plot}
    shown.setdefault("n_frequencies", "ratio" if by_ratio else "n_frequencies")
    others = sorted(
        (name for name in varying if name != x), key=lambda n: n != chosen.get("panels")
    )
    positive = {name: sum(value > 0 for value in axes[name]) for name in varying}
    wide = len(positive) == 2 and min(positive.values()) > MOST_PANELS and not chosen
    complete = plot | {
        "style": plot.get("style", "map" if wide else "lines"),
        "x": shown.get(x, x),
        "y": _quantities(plot.get("y", ["test_mse", "train_mse"]), settings),
        "panels": [shown.get(name, name) for name in others],
        "x_scale": plot.get("x_scale", _scale(axes[x])),
        "y_scale": plot.get("y_scale", "log"),
    }
    _check(complete, settings, positive)
    return complete


def _axis(column: str) -> str:
    return "n_frequencies" if column == "ratio" else column


def _scale(values: list[float]) -> str:
    positive = [value for value in values if value > 0]
    wide = positive and positive[-1] > 0.999 * 10 * positive[0]
    even = len(values) > 4 and values[len(values) // 2] > 0.3 * values[-1]
    return "log" if wide and not even else "linear"


def _quantities(y: str | list[str], settings: dict[str, Any]) -> list[str]:
    names = [y] if isinstance(y, str) else y
    for name in names:
        if name not in QUANTITIES:
            raise ConfigError("plot.y", f"{name!r} is unknown. {suggest(name, QUANTITIES)}")
        measured = name in DECOMPOSITION and can_split_variance(settings)
        if name not in ERRORS and "theory" not in settings["sources"] and not measured:
            raise ConfigError("plot.y", f"{name} comes from the theory. Add theory to sources.")
    return names


def can_split_variance(settings: dict[str, Any]) -> bool:
    """A variance over W, with its error, takes three runs of each data draw."""
    return bool(settings.get("runs", 0) >= 3 * settings.get("data_draws", 1))


def _check(plot: dict[str, Any], settings: dict[str, Any], positive: dict[str, int]) -> None:
    style = plot["style"]
    if style != "lines" and (len(positive) != 2 or min(positive.values()) < 2):
        raise ConfigError(
            "plot.style",
            f"{style} needs exactly two axes with several positive values. Use style: lines.",
        )
    if style.startswith("phase") and (
        "theory" not in settings["sources"] or "noise_variance" in positive
    ):
        raise ConfigError(
            "plot.style", f"{style} draws the theory over N and penalty. Use style: lines."
        )
    if "y_limits" in plot:
        low, high = plot["y_limits"]
        if low >= high or (low <= 0 and plot["y_scale"] == "log"):
            raise ConfigError(
                "plot.y_limits",
                "must rise, and be positive unless y_scale is linear. Change them, or use null.",
            )
