"""The rule plot: an experiment's figure, and that figure under a paper's points."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rffcurves.core.experiment import Plot
from rffcurves.papers import paper_of
from rffcurves.plots.figure import draw_figure, save_figure
from rffcurves.plots.style import print_style, save
from rffcurves.store.results import read_result


def draw(order: dict[str, Any], curves_path: str, to: Sequence[str]) -> None:
    result, plot = read_result(curves_path), Plot(**order["plot"])
    save_figure(result.tables, result.members, plot, to)
    for path in order["removes"]:
        Path(path).unlink(missing_ok=True)
    if (overlays := order["also_writes"]) and result.published:
        # A point may be held against several of our sources, but is drawn once, as published.
        points = result.tables["published"].drop(columns=["line", "source", "skip"])
        points = points.rename(columns={"published_as": "source"}).drop_duplicates()
        paper = paper_of(result.published.points).name
        with print_style():
            save(draw_figure(result.tables, result.members, plot, points, paper), *overlays)
