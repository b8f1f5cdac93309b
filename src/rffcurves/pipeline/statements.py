"""Python source without its comments, docstrings and blank lines.

Every job does this to all the code that it runs, and must get what the planner got, perhaps on
another version of Python. `ast` and `tokenize` change with the version, and are slow for the task.
"""

import re
from collections.abc import Iterator

_STRING = "|".join(
    rf"{q * 3}(?:[^{q}\\]+|\\.|{q}(?!{q * 2}))*+{q * 3}|{q}(?:[^{q}\\\n]+|\\.)*+{q}" for q in "\"'"
)
# A string, a comment, a run of other code, an escaped line end, or else one bracket or line end.
PIECE = re.compile(rf"""{_STRING}|#[^\n]*|[^"'#()\[\]{{}}\\\n]+|\\\n|.""", re.DOTALL)
DOCSTRING = re.compile(f"r?(?:{_STRING})", re.DOTALL)
DEPTH = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)


def statements(source: str) -> Iterator[str]:
    """Yield each statement with its indentation, however it was wrapped over lines."""
    pieces: list[str] = []
    depth = 0
    for piece in PIECE.findall(source + "\n"):
        if piece == "\n" and not depth:
            text = " ".join(filter(None, map(str.strip, pieces)))
            if text and not DOCSTRING.fullmatch(text):
                yield pieces[0].removesuffix(pieces[0].lstrip()) + text
            pieces = []
        elif piece[0] in "\"'" and pieces and pieces[-1][-1].isalpha():  # A prefix, as in f"".
            pieces[-1] += piece
        elif piece[0] != "#":
            depth += DEPTH.get(piece, 0)
            pieces.append(piece)
    if pieces:  # A bracket was never closed.
        yield "".join(pieces)
