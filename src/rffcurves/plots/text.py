"""Making text safe to draw: as it was typed, in a font that has our symbols, and within a width."""

import textwrap
import warnings
from pathlib import Path

import matplotlib as mpl
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.textpath import text_to_path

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
