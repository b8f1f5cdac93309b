"""Making text safe to draw: as it was typed, in a font that has its letters, and within a width."""

import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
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


@contextmanager
def fonts_for(texts: Iterable[object]) -> Iterator[None]:
    """Return a context with fallback fonts for any letters of `texts` that the usual font lacks."""
    families = [_readable(name) for name in mpl.rcParams["font.family"]]
    paths = [_path(name) for name in (*families, BUNDLED)]
    families += [BUNDLED] * (paths[-1] not in paths[:-1])
    missing = {letter for text in texts for letter in str(text) if letter.isprintable()}
    for path in paths:
        missing -= _letters_in(path, missing)
    # Matplotlib's own list of fonts is cached, so it lacks those that were installed since.
    for path in sorted(font_manager.findSystemFonts()) if missing else ():
        with suppress(OSError, RuntimeError):  # Matplotlib cannot use every font.
            if found := _letters_in(path, missing):
                font_manager.fontManager.addfont(path)
                families.append(FT2Font(path).family_name)
                missing -= found
        if not missing:
            break
    if missing:
        warnings.warn(
            f"No installed font has the letters {''.join(sorted(missing))}, so the figure shows "
            "boxes for them. Install a font that has them (for Chinese, Japanese or Korean on "
            "Debian: apt install fonts-wqy-microhei) and draw the figure again, or use other "
            "words, as with plot.title.",
            stacklevel=3,
        )
    with mpl.rc_context({"font.family": families}):
        yield


def _path(family: str) -> str:
    return font_manager.findfont(FontProperties(family=[family]))


def _readable(family: str) -> str:
    """Return the font family, or a substitute if it would draw wrong symbols."""
    if Path(_path(family)).name not in ("cmr10.ttf", "cmss10.ttf"):
        return family
    warnings.warn(
        "Matplotlib's Computer Modern fonts have other letters in the place of ± and ², which "
        f"would falsify the numbers, so {TIMES} is used. Set font.family to any other font.",
        stacklevel=2,
    )
    return TIMES


def _letters_in(path: str, letters: set[str]) -> set[str]:
    font = font_manager.get_font(path)
    return {letter for letter in letters if font.get_char_index(ord(letter))}
