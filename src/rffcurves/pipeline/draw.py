"""The rule plot: an experiment's figure, and that figure under a paper's points."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rffcurves.base.grid import ridge_of
from rffcurves.experiments.experiment import Plot
from rffcurves.papers import paper_of
from rffcurves.plots.figure import draw_figure, save_figure
from rffcurves.plots.panel import BEST
from rffcurves.plots.style import print_style, save
from rffcurves.store.ownership import overlay_path
from rffcurves.store.results import Result


def draw(
    plot: Plot, result: Result, outcomes: "pd.Categorical[str] | None", to: Sequence[str]
) -> list[Path]:
    """Return the overlay's files. Only some figures have one, so no rule can name them.

    `outcomes` has the audit's outcome for each published point, if there is to be an overlay.
    """
    overlays, note = list(map(overlay_path, to)), result.provenance.get("far_off")
    save_figure(result.tables, result.members, plot, to, note)
    points = None if outcomes is None else _points(result, outcomes, plot)
    if not result.published or points is None or points.empty:
        for path in overlays:
            path.unlink(missing_ok=True)
        return []
    paper = paper_of(result.published.points).name
    with print_style():
        figure = draw_figure(result.tables, result.members, plot, points, paper, note)
        save(figure, *map(str, overlays))
    return overlays


def _points(result: Result, outcomes: "pd.Categorical[str]", plot: Plot) -> pd.DataFrame:
    """A point may be held against several of our sources, but is drawn once, as published."""
    points = result.tables["published"].assign(outcome=outcomes)
    points["source"] = points["published_as"].astype(object).combine_first(points["source"])
    points = points.drop(columns=["line", "published_as", "skip"])
    if plot.best:
        points[plot.best] = points[plot.best].astype(object).where(points[plot.best].notna(), BEST)
    same = list(points.columns.drop("outcome"))
    points = points.sort_values("outcome", kind="stable").drop_duplicates(same, keep="last")
    return points.sort_index().dropna(subset=ridge_of(points.columns)).astype({"outcome": str})
