"""The points that the two papers plot, on our grids. README.md says where they come from."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from rffcurves.core.grid import GRID_COLUMNS
from rffcurves.core.quantities import KERNEL_LIMIT, SIMULATION, THEORY
from rffcurves.core.setups import Images, data_of
from rffcurves.report.audit.shipped import BELKIN, LIAO, as_shipped
from rffcurves.store.results import Result

SMALLEST_PUBLISHED = 1e-5
"""Published values under this are left out. Liao et al. rounded to six decimals, so such a value
has at most one digit."""


def matched_points(result: Result) -> pd.DataFrame:
    """Return the published points of a shipped experiment, or an empty table.

    Each point is matched to a row of our curves, and has that row's index, axes and `source`. Its
    `quantity` and `value` are the published ones. `published_as` is the source that the value has
    in its paper, which can differ: Belkin et al.'s real fits are matched to our theory too.
    `counted` says whether the point enters the median deviation.
    """
    entry, data = as_shipped(result), data_of(result.setups[0])
    if entry is None or not isinstance(data, Images):
        return pd.DataFrame()
    points = {LIAO: _liao, BELKIN: _belkin}[entry.paper]()
    points = points[(points["figure"] == entry.figure) & (points["dataset"] == data.dataset)]
    if points.empty:
        return points
    curves = result.curves
    axes = [axis for axis in GRID_COLUMNS if axis in points and points[axis].notna().any()]
    close = np.isclose(points[axes].to_numpy()[:, None], curves[axes].to_numpy(), 1e-4, 0)
    same = close.all(axis=2) & (points["source"].to_numpy()[:, None] == curves["source"].to_numpy())
    theirs, ours = np.nonzero(same)
    shown = [name for name in ("source", *result.members[0].swept, *GRID_COLUMNS) if name in curves]
    taken = ("quantity", "value", "published_as", "counted")
    return curves.iloc[ours][shown].assign(**{k: points[k].to_numpy()[theirs] for k in taken})


def overlay(points: pd.DataFrame) -> pd.DataFrame:
    """Return each of the matched points once, under the source that it has in its paper."""
    return points.assign(source=points["published_as"]).drop_duplicates()


@cache
def _liao() -> pd.DataFrame:
    points = pd.read_csv(Path(__file__).with_name("published_points.csv"))
    # The peaks at 2N = n, λ = 1e-7 lie off the paper's own plots.
    peaks = (points["ratio"] == 0.5) & np.isclose(points["penalty"], 1e-7, atol=0)
    points = points[(points["value"] >= SMALLEST_PUBLISHED) & ~peaks]
    return points.assign(published_as=points["source"], counted=True)


@cache
def _belkin() -> pd.DataFrame:
    """Return Belkin et al.'s points in our units, once for each source that they are held to."""
    table = pd.read_csv(Path(__file__).with_name("belkin_points.csv"))
    for rows in ("test", "train"):
        table[f"{rows}_error_rate"] = table.pop(f"{rows}_error_percent") / 100
    table["n_frequencies"] = table.pop("real_features") / 2
    points = table.melt("n_frequencies", var_name="quantity").query("value > 0")
    finite = np.isfinite(points["n_frequencies"])
    fits = points[finite].assign(published_as=SIMULATION)
    # The theory is infinite at 2N = n, where a real fit is large and differs widely between runs.
    fits["counted"] = fits["n_frequencies"] != 5000
    # At λ = 0 the kernel limit is the kernel machine at every N, so any row of ours will do.
    machine = points[~finite].assign(
        n_frequencies=fits["n_frequencies"].max(), published_as=KERNEL_LIMIT, counted=True
    )
    parts = [
        fits[fits["quantity"] != "train_error_rate"].assign(source=THEORY),
        fits.assign(source=SIMULATION),
        machine.assign(source=KERNEL_LIMIT),
    ]
    return pd.DataFrame(pd.concat(parts)).assign(figure=2, dataset="mnist")
