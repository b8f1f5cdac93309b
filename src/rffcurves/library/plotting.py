"""`plot_curves`: the library's tables and the workflow's, drawn as the workflow draws them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.text import Text

from rffcurves.base.arrays import pooled_sem
from rffcurves.base.errors import InputError, suggest
from rffcurves.base.grid import (
    FORECAST,
    NO_ERROR_RATE,
    SIMULATION,
    SOURCES,
    THEORY,
    longest_axis,
    suitable_scale,
)
from rffcurves.experiments.describe import KEYS
from rffcurves.experiments.experiment import MOST_LINES, Plot
from rffcurves.experiments.setups import Curves
from rffcurves.maps.own import OwnKernel
from rffcurves.plots.panel import (
    Curve,
    add_keys,
    choose_colours,
    curves_in,
    draw_panel,
    is_rate,
    y_label,
)
from rffcurves.plots.rows import rows_to_draw
from rffcurves.plots.scales import rounding_floor
from rffcurves.plots.style import GREY, font_families, literal
from rffcurves.store.results import read_result

TableOrPath = pd.DataFrame | str | os.PathLike[str]
REPEATS = ("run", "data_draw")
"""Rows that differ only in these columns are averaged."""
SETTINGS = tuple(name for name in ("experiment", *KEYS) if name != "runs")
"""The columns from which `x` and `lines` are chosen by default. A user may name any other."""
NORMAL_FITS = "fits use normal features with\nthe kernel as their covariance"
"""A kernel function has no features of its own, so the legend says what stands in for them."""


def plot_curves(
    curves: TableOrPath | Mapping[str, TableOrPath],
    x: str | None = None,
    y: str | Sequence[str] | None = None,
    lines: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the theory and forecasts as lines, the kernel limit as dashes and real fits as markers.

    Simulated runs become their mean, with bars of two standard errors. A prediction has a band of
    two, from its `_sem` over data draws and its `_uncertainty`, if it has either. A vertical line
    marks the phase transition, which is where the test error can peak. Fonts, sizes and colours
    follow matplotlib's `rcParams`. The axes are scaled as in the workflow, except that no zero is
    lost to a logarithmic y axis. `set_xscale` and `set_yscale` can change that.

    Parameters
    ----------
    curves : DataFrame, path, or dict of them
        What `theory_curves` or another curve function returns, or an experiment's `curves.csv`.
        The keys of a dict name its tables in the legend.
    x : str, optional
        The column along the x axis. By default it is the setting with the most values.
    y : str or sequence of str, optional
        The columns to plot. By default it is `test_mse`, or without a test set `train_mse`.
    lines : str, optional
        The column that gets a colour for each value. By default it is the setting that varies
        besides `x`, if there is one.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    InputError
        If a column is missing or is not numeric, or a curve would have two values at one x.

    Examples
    --------
    >>> from rffcurves import load_images, simulated_curves, theory_curves
    >>> data = load_images("mnist", classes=[3, 7], n_train=100)
    >>> theory = theory_curves(*data, ratio=np.geomspace(0.05, 5, 99), penalty=1e-4)
    >>> fits = simulated_curves(*data, ratio=[0.1, 0.3, 0.5, 1, 3], penalty=1e-4, runs=5)
    >>> ax = plot_curves({"theory": theory, "real fits": fits}, x="ratio")
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['theory', 'real fits ± 2 s.e.', '2N = n']
    """
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax: expected one matplotlib Axes, but got {type(ax).__name__}.")
    named = curves if isinstance(curves, Mapping) else {"": curves}
    if not named:
        raise InputError("curves: the dict is empty. Give it at least one table.")
    if x is None:
        x = _longest_setting([_table(str(name), table, "") for name, table in named.items()])
    tables = {str(name): _table(str(name), table, x) for name, table in named.items()}
    if y is None:
        y = "test_mse" if all("test_mse" in table for table in tables.values()) else "train_mse"
    names: list[Any] = list(y) if isinstance(y, list | tuple | pd.Index) else [y]
    _check_columns(tables, x, names, lines)
    lines = lines or _other_setting(tables, x)
    found = _curves(tables, x, names, lines)

    # LaTeX cannot read the Greek letters of the labels.
    with mpl.rc_context({"font.family": font_families(), "text.usetex": False}):
        if ax is None:
            from matplotlib import pyplot as plt  # This starts a backend, which `ax` may not need.

            ax = plt.subplots(layout="constrained")[1]
        _draw(ax, found, x, names)
    return ax


def _draw(ax: Axes, curves: list[Curve], x: str, names: list[str]) -> None:
    colours = choose_colours(curves, taken=[line.get_color() for line in ax.lines])
    x_scale = suitable_scale(np.unique(np.concatenate([each.rows[x] for each in curves])).tolist())
    y_scale = _y_scale(curves)
    if ax.has_data():
        x_scale, y_scale = ax.get_xscale(), ax.get_yscale()
    add_keys(ax, curves, colours)
    draw_panel(ax, curves, colours, Plot(x=x, x_scale=x_scale, y_scale=y_scale), ticks=6)
    ax.set_ylabel(y_label(names))
    fits = [each.rows for each in curves if each.source == SIMULATION and "features" in each.rows]
    is_normal = any((rows["features"] == OwnKernel.name).any() for rows in fits)
    if is_normal and NORMAL_FITS not in ax.get_legend_handles_labels()[1]:
        ax.plot([], [], linestyle="none", color=GREY, label=NORMAL_FITS)
    ax.legend()
    # The axes may have been made with fonts that cannot show the labels.
    for text in (*ax.xaxis.findobj(Text), *ax.yaxis.findobj(Text)):
        text.set_fontfamily(mpl.rcParams["font.family"])
        text.set_usetex(False)


def _y_scale(curves: list[Curve]) -> str:
    """Return the workflow's usual scale, unless it would hide a zero."""
    values = np.concatenate([each.rows[each.quantity].to_numpy(float) for each in curves])
    values = values[np.isfinite(values)]
    floor = max(rounding_floor(each.rows, each.quantity) for each in curves)
    return Plot.y_scale if values.size and floor < values.min() else "linear"


def _table(name: str, given: object, x: str) -> pd.DataFrame:
    """Return one of the user's tables as a DataFrame, with the columns that `plots.panel` needs.

    These are `source`, and `features` if the feature map is known.
    """
    table = _read(Path(given), x) if isinstance(given, str | os.PathLike) else given
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"curves: expected a DataFrame, the path of a curves.csv, or a dict of them, but got "
            f"{type(table).__name__}."
        )
    if table.empty:
        raise InputError(f"curves: {_called(name)} has no rows.")
    notes = table.attrs
    table = table.reset_index(drop=not any(table.index.names)).dropna(axis=1, how="all")
    table.attrs = {}
    if "source" not in table:
        # A table may have lost its `attrs`, or be the theory and the simulation put together.
        table["source"] = notes.get("source", name if name in SOURCES else THEORY)
        if "run" in table:
            table.loc[table["run"].notna(), "source"] = SIMULATION
    if "features" in notes and "features" not in table:
        table["features"] = notes["features"]
    return table


def _read(path: Path, x: str) -> pd.DataFrame:
    """Read a table. An experiment's curves.csv is drawn with the finer grids stored beside it."""
    if path.name == "curves.csv" and path.with_name("provenance.json").is_file():
        result = read_result(path)
        if not isinstance(result.setups[0], Curves):
            return result.curves
        return rows_to_draw(result.tables, result.members, Plot(x=x))
    try:
        return pd.read_csv(path)
    except (OSError, ValueError) as error:
        raise InputError(f"curves: {path} cannot be read as a table ({error}).") from None


def _called(name: str) -> str:
    """Return how a message refers to the table with this name."""
    return f"the table {name!r}" if name else "the table"


def _longest_setting(tables: Sequence[pd.DataFrame]) -> str:
    """Return the numeric setting that has the most values, as the default x axis."""
    if all("alpha" in table for table in tables):  # λ then varies only because N does.
        tables = [table.drop(columns="penalty", errors="ignore") for table in tables]
    values = {
        name: max((table[name].dropna().unique() for table in tables), key=len)
        for name in SETTINGS
        if all(name in table and _is_numeric(table[name]) for table in tables)
    }
    if not values:
        raise InputError("x: no column is a setting such as ratio or penalty. Name the one to use.")
    if {"ratio", "n_frequencies"} <= values.keys() and len(values.get("n_train", ())) > 1:
        # In a sweep of n, one of N and N/n was given. The other varies only because n does.
        del values[longest_axis({name: values[name] for name in ("ratio", "n_frequencies")})]
        values = {"n_train": values["n_train"]} | values
    return longest_axis(values)


def _is_numeric(column: "pd.Series[float]") -> bool:
    return pd.api.types.is_numeric_dtype(column)


def _check_columns(
    tables: Mapping[str, pd.DataFrame], x: Any, names: Sequence[Any], lines: Any
) -> None:
    if not names:
        raise InputError("y: the list is empty. Name at least one column.")
    roles = [("x", x), *(("y", name) for name in names), *[("lines", lines)] * (lines is not None)]
    for role, column in roles:
        if not isinstance(column, str):
            raise InputError(f"{role}: expected a column's name, but got {type(column).__name__}.")
    for role, column in roles:
        if [each for _, each in roles].count(column) > 1:
            raise InputError(f"{role}: {column!r} is named twice in x, y and lines. Change one.")
        lacking = [name for name, table in tables.items() if column not in table]
        # One source may lack a quantity that another has, as the simulation lacks δ.
        if role == "y" and len(lacking) < len(tables):
            lacking = [name for name in lacking if not set(names) & set(tables[name])]
        if lacking:
            advice = suggest(column, list(map(str, tables[lacking[0]])))
            if column.startswith("test_") and "test_mse" not in tables[lacking[0]]:
                advice = "It needs a test set."
            if is_rate(column) and (tables[lacking[0]]["source"] == FORECAST).all():
                advice = NO_ERROR_RATE
            raise InputError(f"{role}: {_called(lacking[0])} has no column {column!r}. {advice}")
        for table in tables.values():
            if role != "lines" and column in table and not _is_numeric(table[column]):
                raise InputError(f"{role}: {column!r} is not numeric. Pass it as lines.")


def _clashes(table: pd.DataFrame, keys: Sequence[str | None]) -> bool:
    """Whether two rows would be drawn at the same x of the same curve."""
    columns = [name for name in ("source", *REPEATS, *keys) if name and name in table]
    return bool(table.duplicated(list(dict.fromkeys(columns))).any())


def _other_setting(tables: Mapping[str, pd.DataFrame], x: str) -> str | None:
    """Return the setting with the fewest values that tells apart the rows at each x."""
    if not any(_clashes(table, [x]) for table in tables.values()):
        return None
    counts = {
        name: max(table[name].nunique() for table in tables.values())
        for name in SETTINGS
        if all(name in table and not _clashes(table, [x, name]) for table in tables.values())
    }
    return min(counts, key=lambda name: counts[name], default=None)


def _curves(
    tables: Mapping[str, pd.DataFrame], x: str, names: list[str], lines: str | None
) -> list[Curve]:
    """Cut the tables into the curves to draw, and give each its words in the legend."""
    if lines:
        count = pd.concat([table[lines] for table in tables.values()]).nunique()
        if count > MOST_LINES:
            raise InputError(
                f"lines: {lines} has {count} values, and the limit is {MOST_LINES} lines. Select "
                "fewer of them, or pass it as x."
            )
    sources = [source for table in tables.values() for source in table["source"].unique()]
    # If each table is of one source, and no two share it, their lines and markers tell them apart.
    by_shape = len(set(sources)) == len(sources) == len(tables)
    found = []
    for name, table in tables.items():
        _refuse_clashes(name, table, x, lines)
        whole = table.assign(**{column: np.nan for column in names if column not in table})
        for curve in curves_in(_averaged(whole, x, names, lines), x, names, lines):
            if name and by_shape:
                found.append(replace(curve, name=literal(name)))
            else:
                group = ", ".join(filter(None, (literal(name), curve.group)))
                found.append(replace(curve, group=group))
    return found


def _refuse_clashes(name: str, table: pd.DataFrame, x: str, lines: str | None) -> None:
    if not _clashes(table, [x, lines]):
        return
    keys = list(dict.fromkeys(filter(None, ("source", x, lines))))
    spread = table.groupby(keys, dropna=False).nunique().max()
    varying = [column for column in SETTINGS if spread.get(column, 0) > 1]
    cause = f", which differ in {' and '.join(varying)}" if varying else ""
    raise InputError(
        f"curves: {_called(name)} has several rows for one {x}{cause}. Name one column that "
        "tells them apart as lines, and select one value of each other, as in "
        'curves.query("penalty == 0.1").'
    )


def _averaged(table: pd.DataFrame, x: str, names: list[str], lines: str | None) -> pd.DataFrame:
    """Replace the runs at each point by their mean, and add its standard error."""
    table = table.dropna(subset=[x, *filter(None, [lines])])
    if not any(name in table for name in REPEATS):
        return table
    keys = list(dict.fromkeys(filter(None, ("source", x, lines))))
    names = [*names, *(each for name in names if (each := f"{name}_uncertainty") in table)]
    values = table[names].to_numpy(float)
    draws = table["data_draw"].to_numpy() if "data_draw" in table else np.zeros(len(table))
    points = list(table.groupby(keys, sort=False).indices.values())
    means = np.array([values[at].mean(axis=0) for at in points])
    with np.errstate(invalid="ignore"):  # An infinite mean has no standard error.
        errors = np.array([pooled_sem(values[at], np.nan_to_num(draws[at])) for at in points])
    columns = zip([*names, *(f"{name}_sem" for name in names)], [*means.T, *errors.T], strict=True)
    return table.iloc[[at[0] for at in points]].assign(**dict(columns))
