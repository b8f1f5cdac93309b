"""Completing an experiment's `plot` from its grid, so that a bad one fails before any job."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any

from rffcurves.base.errors import ConfigError, suggest
from rffcurves.base.grid import (
    AXES,
    FORECAST,
    GRID_COLUMNS,
    NO_ERROR_RATE,
    QUANTITIES,
    RIDGES,
    SIMULATION,
    THEORY,
    Axis,
    longest_axis,
    suitable_scale,
)
from rffcurves.config.definitions import READERS, Definition
from rffcurves.datasets.sources import File, Gaussian
from rffcurves.experiments.experiment import LINE_STYLES, MOST_LINES, MOST_PANELS, Member, Plot
from rffcurves.experiments.setups import Curves

Values = Mapping[str, Sequence[Any]]
"""The values of each axis of the grid and of each swept key. N/n counts as n_frequencies."""


def complete_plot(keys: Definition, members: Sequence[Member], ratios: Axis) -> Plot:
    """Fill in the keys that were not given. `ratios` are the sizes, if they were given as N/n."""
    setups = [member.setup for member in members if isinstance(member.setup, Curves)]
    values = _values(members, setups, ratios)
    varying = [name for name in values if len(values[name]) > 1]
    plot, ridge = _with_ridge(Plot(**keys), setups[0].grid.ridge), setups[0].grid.ridge
    for role, names in (("x", [plot.x]), ("lines", [plot.lines]), ("panels", plot.panels)):
        for name in filter(None, names):
            if name not in (*GRID_COLUMNS, *READERS):
                advice = suggest(name, [*values, "ratio"])
                raise ConfigError(f"plot.{role}", f"{name!r} is no axis or swept key. {advice}")

    # Ignore an inherited plot axis if this experiment has only one value on it.
    lines = _axis(plot.lines) if plot.lines and _axis(plot.lines) in varying else None
    panels = [_axis(name) for name in plot.panels if _axis(name) in varying]
    x = _axis(plot.x)
    if x not in varying:
        free = [name for name in varying if name != lines and _is_numeric(values[name])]
        fixed = [name for name in values if name in AXES and name != lines]
        x = longest_axis({name: values[name] for name in free or fixed}, last=panels)
        x = "n_train" if setups[0].dense == "n_train" and "n_train" in free else x
        plot = replace(plot, x="", x_scale="" if plot.x else plot.x_scale)
    elif x in (lines, *panels):
        role = "lines" if x == lines else "panels"
        raise ConfigError(f"plot.{role}", "is the same axis as plot.x. Change one of them.")
    if lines in panels:
        raise ConfigError("plot.panels", "is the same axis as plot.lines. Change one of them.")

    if plot.best and plot.style == "lines" and not lines and ridge not in (x, *panels):
        # Draw the fixed penalties as lines, so that the best curve can be compared with them.
        lines = ridge if len(values[ridge]) <= MOST_LINES else None

    # The figure can show the sizes as N or as N/n, and `plot` may say which. In a sweep of n they
    # are not the same lines, so lines and panels then follow how the sizes were given.
    chosen = [plot.x] if "n_train" in varying else [*plot.panels, plot.lines or "", plot.x]
    shown = {_axis(name): name for name in chosen}
    shown.setdefault("n_frequencies", "ratio" if ratios else "n_frequencies")
    others = [name for name in dict.fromkeys([*panels, *varying]) if name not in (x, lines)]
    only_best = plot.best and ridge not in panels and len(values[ridge]) > 3
    if only_best if plot.style in LINE_STYLES else plot.best and "n_train" in varying:
        others = [name for name in others if name != ridge]  # They were only to choose from.
    positive = {
        name: sum(0 < value < inf for value in values[name])
        for name in (x, *others)
        if name in varying and name in (*AXES, "n_train")
    }
    wide = len(varying) == len(positive) == 2 and min(positive.values()) > MOST_PANELS
    named = keys.keys() & {"x", "lines", "panels", "best"}
    plot = replace(
        plot,
        style=keys.get("style", "map" if wide and not named else plot.style),
        x=shown.get(x, x),
        lines=lines and shown.get(lines, lines),
        panels=tuple(shown.get(name, name) for name in others),
        x_scale=plot.x_scale or (suitable_scale(values[x]) if _is_numeric(values[x]) else "linear"),
        ratios=ratios if "n_train" in varying else (),
    )
    _check_quantities(plot, setups)
    _check_layout(plot, values, setups)
    if plot.style == "gap":
        _check_gap(plot, setups)
    elif plot.style == "both_ways":
        if not plot.lines or plot.panels or len(values[x]) > MOST_LINES:
            raise ConfigError(
                "plot.style",
                f"both_ways needs plot.x and plot.lines with up to {MOST_LINES} values each, and "
                "nothing else that varies. Use style: lines.",
            )
        _check_layout(replace(plot, x=plot.lines, lines=plot.x), values, setups)
    elif plot.style != "lines":
        _check_plane(plot, positive, setups[0])
    return plot


def _with_ridge(plot: Plot, ridge: str) -> Plot:
    """`penalty` and `alpha` both name whichever of them the grid has."""
    names: dict[Any, str] = dict.fromkeys(RIDGES, ridge)
    named = {role: getattr(plot, role) for role in ("x", "lines", "best")}
    roles: dict[str, Any] = {role: names.get(name, name) for role, name in named.items()}
    return replace(plot, **roles, panels=tuple(names.get(name, name) for name in plot.panels))


def _axis(column: str) -> str:
    return "n_frequencies" if column == "ratio" else column


def _is_numeric(values: Sequence[Any]) -> bool:
    return all(isinstance(value, int | float) for value in values)


def _values(members: Sequence[Member], setups: list[Curves], ratios: Axis) -> Values:
    grid = setups[0].grid
    values: dict[str, Sequence[Any]] = {
        name: getattr(grid, name) for name in GRID_COLUMNS if getattr(grid, name, ())
    }
    for name in members[0].swept:
        found = list(dict.fromkeys(member.swept[name] for member in members))
        values[name] = sorted(found) if _is_numeric(found) else found
    if ratios and "n_train" in values:
        values["n_frequencies"] = ratios
    return values


def _check_quantities(plot: Plot, setups: list[Curves]) -> None:
    for name in plot.y:
        quantity = QUANTITIES[name]
        if name == "kernel_rank" and not any(map(_has_rank, setups)):
            raise ConfigError(
                "plot.y", f"{name} needs an activation as features, and method: exact."
            )
        for setup in setups:
            measured = quantity.needs_outputs and setup.can_split_variance
            if not measured and not set(quantity.sources) & set(setup.sources):
                if quantity.needs_classes and FORECAST in setup.sources:
                    raise ConfigError("plot.y", f"{NO_ERROR_RATE} Plot that, or add simulation.")
                source = quantity.sources[0]
                raise ConfigError("plot.y", f"{name} comes from the {source}. Add it to sources.")
            is_checked = FORECAST in setup.sources or (
                setup.solver.check and THEORY in setup.sources
            )
            if name == "test_mse_uncertainty" and setup.solver.method == "exact" and not is_checked:
                raise ConfigError(
                    "plot.y", f"{name} needs method: iterative, or the theory's check."
                )
            regression = isinstance(setup.data, File) and setup.data.reading.task == "regression"
            if quantity.needs_classes and regression:
                raise ConfigError("plot.y", f"{name} needs classes, but task is regression.")
            data = setup.data
            if quantity.needs_classes and isinstance(data, Gaussian) and not data.has_classes:
                raise ConfigError(
                    "plot.y", f"{name} needs classes. Use separation or teacher: sign."
                )


def _has_rank(setup: Curves) -> bool:
    return setup.model.map_class.parts == 1 and setup.solver.method == "exact"


def _check_layout(plot: Plot, values: Values, setups: list[Curves]) -> None:
    if not _is_numeric(values[_axis(plot.x)]):
        raise ConfigError("plot.x", f"{plot.x} is not a number. Name it as lines or panels.")
    if plot.lines and (count := len(values[_axis(plot.lines)])) > MOST_LINES:
        raise ConfigError(
            "plot.lines",
            f"{plot.lines} has {count} values, and the limit is {MOST_LINES} lines. Use fewer.",
        )
    if plot.best and (plot.x == plot.best or len(values[plot.best]) < 2):
        raise ConfigError("plot.best", "needs several penalties, and another axis as plot.x.")
    if plot.size and not 1 <= min(plot.size) <= max(plot.size) <= 30:
        raise ConfigError("plot.size", "is a width and a height in inches, each from 1 to 30.")
    if plot.y_limits:
        low, high = plot.y_limits
        if low >= high or (low <= 0 and plot.y_scale == "log"):
            raise ConfigError(
                "plot.y_limits",
                "must rise, and be positive unless y_scale is linear. Change them, or use null.",
            )


def _check_gap(plot: Plot, setups: list[Curves]) -> None:
    sources = [setup.sources for setup in setups] + [QUANTITIES[name].sources for name in plot.y]
    if not all(THEORY in each and SIMULATION in each for each in sources):
        raise ConfigError(
            "plot.style",
            "gap needs the theory and the simulation of each plot.y. Add them to sources, or "
            "change plot.y.",
        )


def _check_plane(plot: Plot, positive: dict[str, int], setup: Curves) -> None:
    has_one_plane = len(positive) == 2 == 1 + len(plot.panels) and min(positive.values()) > 1
    is_over_n = "n_train" in positive
    if not has_one_plane or plot.lines or (is_over_n and "n_frequencies" not in positive):
        raise ConfigError(
            "plot.style",
            f"{plot.style} needs exactly two axes of the grid with several positive values, or "
            "else n_train and N, and no plot.lines. Use style: lines.",
        )
    over_the_plane = positive.keys() == {"n_frequencies", "penalty"}
    if plot.style.startswith("phase") and not (THEORY in setup.sources and over_the_plane):
        raise ConfigError(
            "plot.style", f"{plot.style} draws the theory over N and penalty. Use style: lines."
        )
