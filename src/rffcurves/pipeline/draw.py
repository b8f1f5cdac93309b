"""The rule plot: an experiment's figure, and that figure under a paper's points."""

from collections.abc import Sequence
from pathlib import Path

from rffcurves.core.schema.experiment import Plot
from rffcurves.papers import paper_of
from rffcurves.plots.figure import draw_figure, save_figure
from rffcurves.plots.style import print_style, save
from rffcurves.store.results import overlay_path, read_result


def draw(plot: Plot, curves_path: str, to: Sequence[str]) -> list[Path]:
    """Return the overlay's files. Only some figures have one, so no rule can name them."""
    result, overlays = read_result(curves_path), list(map(overlay_path, to))
    save_figure(result.tables, result.members, plot, to)
    if not result.published or result.published.ranks:
        for path in overlays:
            path.unlink(missing_ok=True)
        return []
    # A point may be held against several of our sources, but is drawn once, as published.
    points = result.tables["published"].drop(columns=["line", "source", "skip"])
    points = points.rename(columns={"published_as": "source"}).drop_duplicates()
    paper = paper_of(result.published.points).name
    with print_style():
        save(draw_figure(result.tables, result.members, plot, points, paper), *map(str, overlays))
    return overlays
