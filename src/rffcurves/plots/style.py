"""The look that all figures share, and saving them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from math import floor, inf, log10
from pathlib import Path
from typing import Any, BinaryIO

import matplotlib as mpl
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from rffcurves.core.atomic import atomic_write

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#777777"
WIDTH = 7.4
"""Inches: the text width of a two-column page."""
SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "figure.titlesize": 9,
    "figure.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "legend.handlelength": 2.4,
    "legend.columnspacing": 1.4,
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "pdf.fonttype": 42,
    "savefig.dpi": 220,
}
LABELS = {
    "n_frequencies": "frequencies N",
    "ratio": "N/n",
    "penalty": "penalty λ",
    "noise_variance": "noise variance σ²",
    "train_mse": "train MSE",
    "test_mse": "test MSE",
    "test_error_rate": "test error rate",
    "test_bias_squared": "squared bias",
    "test_variance": "variance",
    "delta_cos": r"$\delta_\mathrm{cos}$",
    "delta_sin": r"$\delta_\mathrm{sin}$",
    "penalty_delta_cos": r"$\lambda\delta_\mathrm{cos}$",
    "penalty_delta_sin": r"$\lambda\delta_\mathrm{sin}$",
    "det_omega_inv": "det Ω⁻¹",
}
SYMBOLS = {"n_frequencies": "N", "ratio": "N/n", "penalty": "λ", "noise_variance": "σ²"}
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@contextmanager
def print_style() -> Iterator[None]:
    """Draw and save inside this. It also shuts out the user's matplotlibrc."""
    with matplotlib.style.context("default"), mpl.rc_context(SETTINGS):
        yield


def literal(text: str) -> str:
    """Keep matplotlib from reading a user's text as a formula."""
    return text.replace("$", r"\$")


def number(value: float) -> str:
    """Write a number for a label: 250, 0.5, 10⁻⁷ or 3.2×10⁻⁴."""
    if value == inf:
        return "∞"
    if value == 0 or 0.01 <= abs(value) < 1e5:
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    mantissa, exponent = f"{value:.1e}".split("e")
    power = "10" + str(int(exponent)).translate(SUPERSCRIPTS)
    return power if mantissa == "1.0" else f"{mantissa.removesuffix('.0')}×{power}"


def assignment(axis: str, value: float) -> str:
    """Write a grid axis with one of its values: N = 250."""
    return f"{SYMBOLS[axis]} = {f'{value:,g}' if axis == 'n_frequencies' else number(value)}"


def log_ticks(axis: Axis, most: int = 5) -> None:
    """Label a log axis, once its limits are set, with few ticks and in plain text."""
    low, high = sorted(axis.get_view_interval())
    decades = log10(high / low)
    if decades < 0.6:
        axis.set_major_locator(mpl.ticker.MaxNLocator(most - 1, steps=[1, 2, 5, 10]))
    elif decades < 1.4:
        axis.set_major_locator(LogLocator(subs=(1, 2, 3, 5) if decades < 1 else (1, 2, 5)))
    elif decades < 2.3:
        axis.set_major_locator(LogLocator(subs=(1, 3)))
    else:
        stride = floor(decades / most) + 1
        powers = range(floor(log10(low)), floor(log10(high)) + 1)
        axis.set_major_locator(
            mpl.ticker.FixedLocator([10.0**p for p in powers if p % stride == 0])
        )
    tiny = decades >= 2.3 and (low < 1e-3 or high > 1e4)
    axis.set_major_formatter(FuncFormatter(lambda value, _: (_power if tiny else _plain)(value)))
    axis.set_minor_locator(NullLocator())
    axis.set_minor_formatter(NullFormatter())


def _plain(value: float) -> str:
    return f"{value:.3g}" if 0.00099 < value < 1 else number(value)


def _power(value: float) -> str:
    if value == 0:
        return "0"
    exponent = round(log10(value))
    return {0: "1", 1: "10"}.get(exponent, "10" + str(exponent).translate(SUPERSCRIPTS))


def panels(rows: int, columns: int, height: float = 1.85, **sharing: Any) -> tuple[Figure, Any]:
    """Return a figure with room for a title and a legend, and a 2-D array of axes."""
    width = WIDTH if columns > 1 else 0.75 * WIDTH
    figure = Figure(figsize=(width, 0.75 + rows * height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def mark_transition(axes: Axes, at: float, width: int) -> None:
    mark(axes, at, "2N = n" if width == 2 else "N = n")


def mark(axes: Axes, at: float, label: str) -> None:
    axes.axvline(at, color=GREY, linewidth=0.8, linestyle=":", label=label, zorder=1)


def one_legend(figure: Figure, axes: Sequence[Axes]) -> None:
    entries: dict[str, Any] = {}
    for panel in axes:
        handles, labels = panel.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    labels = sorted(entries, key=lambda label: label.endswith(("N = n", "σ² = λ")))
    room = int(17 * figure.get_figwidth() / (8 + max(map(len, labels), default=0)))
    rows = -(-len(labels) // max(room, 1))
    if labels:
        handles = [entries[label] for label in labels]
        figure.legend(handles, labels, loc="outside lower center", ncols=-(-len(labels) // rows))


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
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    figure.savefig(file, format=kind, metadata=undated.get(kind))
    figure.set_layout_engine("none")  # One layout serves every format.
