"""The look that all figures share, their text, and saving them."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import matplotlib as mpl
import matplotlib.rcsetup
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.textpath import text_to_path

from rffcurves.base.files import SIGNATURE, atomic_write
from rffcurves.experiments.experiment import MOST_PANELS

BUNDLED = "DejaVu Sans"
"""Matplotlib's own font, which has the Greek letters and superscripts of our labels."""
TIMES = "STIXGeneral"
"""Another of its own, with serifs."""
NO_BREAK = "\N{NO-BREAK SPACE}"


def literal(text: str) -> str:
    """Keep matplotlib from reading a user's text as a formula, or as a label to hide."""
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text.replace("$", r"\$")


def inches(text: str, size: float | str) -> float:
    """Return the width of the longest line of `text`, in the current font."""
    font = FontProperties(size=size)
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, font, False)[0] for line in text.split("\n")) / 72


def wrapped(text: str, size: float | str, width: float) -> str:
    """Break `text` into lines of at most `width` inches, and keep each "n = 500" on one line."""
    whole, letters = text.replace(" = ", f"{NO_BREAK}={NO_BREAK}"), len(text)
    width = max(width, 0.3)
    while letters > 1 and (found := inches(text, size)) > width:
        letters = max(1, min(letters - 1, int(letters * (width / found) ** 0.25)))
        text = "\n".join(textwrap.fill(line, letters) for line in whole.split("\n"))
    return text.replace(NO_BREAK, " ")


def font_families() -> list[str]:
    """Return the chosen font families, and one to fall back on for Greek letters."""
    families = mpl.rcParams["font.family"]
    if Path(findfont(FontProperties(family=families))).stem in ("cmr10", "cmss10"):
        warnings.warn(
            "Matplotlib's Computer Modern fonts have other letters in the place of ± and ², which "
            f"would falsify the numbers, so {TIMES} is used. Set font.family to any other font.",
            stacklevel=2,
        )
        families = [TIMES]
    return [*families, BUNDLED]


# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, PURPLE, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#777777"
COLOURS = (BLUE, RED, GREEN, PURPLE, "#E69F00", "#56B4E9")
WIDTH = 7.4
"""Inches: the text width of a two-column page."""
MARKS = 1.75
"""The z-order of vertical marks, which puts them under the curves. `one_legend` knows them by it,
and lists them last."""
Value = TypeVar("Value")
Size = tuple[float, float] | None
# The other sizes of text are relative, so that a user's font.size scales them all.
SETTINGS: dict[Any, Any] = {
    "font.size": 8.4,
    "axes.titlesize": "medium",
    "figure.titlesize": "medium",
    "figure.labelsize": "medium",
    "figure.constrained_layout.wspace": 0.04,
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "legend.fontsize": "small",
    "legend.frameon": False,
    "legend.handlelength": 2.4,
    "legend.columnspacing": 1.4,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=COLOURS),
    "axes.titley": 1.0,  # Otherwise each drawing measures every tick label to place the title.
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,  # Otherwise a PDF embeds the font twice, which is slow.
    "savefig.dpi": 220,
    "svg.hashsalt": "rffcurves",  # Otherwise the ids in an SVG file are random.
}


@contextmanager
def print_style() -> Iterator[None]:
    """Return the context in which figures are drawn and saved.

    A `matplotlibrc` in the working folder overrides our style. A user's other settings are shut
    out, so that a figure depends on that folder alone.
    """
    path, own = Path("matplotlibrc"), {}
    if path.is_file():
        own = dict(mpl.rc_params_from_file(path, use_default_template=False))
    own.pop("backend", None)
    if own.pop("text.usetex", False):
        warnings.warn(
            "matplotlibrc: text.usetex is ignored, because LaTeX cannot read the labels. For a "
            f"similar look, set font.family: {TIMES} and mathtext.fontset: stix.",
            stacklevel=3,
        )
    with (
        matplotlib.style.context("default"),
        mpl.rc_context(SETTINGS | own),
        mpl.rc_context({"font.family": font_families()}),
    ):
        yield


def panels(
    rows: int, columns: int, height: float = 1.85, size: Size = None, **options: Any
) -> tuple[Figure, Any]:
    """Return a figure with room for a title and a legend, and a 2-D array of its axes.

    `height` is that of one row, in inches, unless the user has chosen a size. `options` go to
    `Figure.subplots`.
    """
    usual = WIDTH if columns > 1 else 0.75 * WIDTH, 0.75 + rows * height
    figure = Figure(figsize=chosen_size(size) or usual, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def wrapped_panels(count: int, most: int, blocks: int = 1, size: Size = None) -> Figure:
    """Return a figure with `blocks` sets of `count` panels, each in even rows of at most `most`."""
    rows = -(-count // most)
    columns = -(-count // rows)
    height = 1.85 if columns > 3 or blocks * rows > 2 else 2.3
    figure, grid = panels(blocks * rows, columns, height, size)
    for axes in grid.reshape(blocks, -1)[:, count:].ravel():
        axes.remove()
    return figure


def spread_over_panels(values: Sequence[Value], beside: int = 0) -> list[Value]:
    """Return an even choice of as many `values` as can have a panel, `beside` some other panels."""
    picks = np.linspace(0, len(values) - 1, min(len(values), MOST_PANELS - beside))
    return [values[round(pick)] for pick in picks]


def chosen_size(size: Size) -> Size:
    """Return `plot.size`, or else the size in a `matplotlibrc`, if there is either."""
    width, height = mpl.rcParams["figure.figsize"]
    is_set = [width, height] != mpl.rcParamsDefault["figure.figsize"]
    return size or ((width, height) if is_set else None)


def set_title(figure: Figure, title: str) -> None:
    if title:
        room = 0.95 * figure.get_figwidth()
        figure.suptitle(literal(wrapped(title, mpl.rcParams["figure.titlesize"], room)))


def one_legend(figure: Figure, axes: Sequence[Axes] = ()) -> None:
    """Put the entries of `axes`, or of all, under the figure, in as few rows as fit."""
    entries: dict[str, Any] = {}
    for panel in axes or figure.axes:
        handles, labels = panel.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if not entries:
        return
    size = mpl.rcParams["legend.fontsize"]
    gaps = mpl.rcParams["legend.handlelength"] + mpl.rcParams["legend.handletextpad"]
    gaps += mpl.rcParams["legend.columnspacing"]
    beside = gaps * FontProperties(size=size).get_size_in_points() / 72
    room = figure.get_figwidth() - 0.1
    order = sorted(entries, key=lambda label: getattr(entries[label], "zorder", None) == MARKS)
    labels = [label if "$" in label else wrapped(label, size, room - beside) for label in order]
    widths = [beside + inches(label, size) for label in labels]
    for rows in range(1, len(labels) + 1):
        columns = -(-len(labels) // rows)
        if sum(part.max() for part in np.array_split(widths, columns)) <= room:
            break
    handles = [entries[label] for label in order]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def save(figure: Figure, *paths: str | Path) -> None:
    """Write each file whole, in the format of its suffix, with the same bytes every time."""
    for path in paths:
        with atomic_write(path) as file:
            _write(figure, file, Path(path).suffix[1:].lower())


def png_bytes(figure: Figure) -> bytes:
    buffer = BytesIO()
    _write(figure, buffer, "png")
    return buffer.getvalue()


def _write(figure: Figure, file: BinaryIO, kind: str) -> None:
    # Lay the figure out once, and then remove the layout engine. With the engine in place,
    # matplotlib would draw the figure twice for each file.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        with mpl.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)
    signed_and_undated: dict[str, dict[str, str | None]] = {
        "png": {"Comment": SIGNATURE},
        "pdf": {"Subject": SIGNATURE, "CreationDate": None},
        "svg": {"Date": None},
    }
    figure.savefig(file, format=kind, metadata=signed_and_undated.get(kind))
