"""The code that a stage depends on."""

import ast
import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TypedDict

from rffcurves.base.errors import InputError
from rffcurves.base.files import PACKAGE, WORKFLOW

# Python source without its comments, docstrings and blank lines.
#
# Every job does this to all the code that it runs, and must get what the planner got, perhaps on
# another version of Python. `ast` and `tokenize` change with the version, and are slow for the
# task.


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


# The code that a stage depends on, found from the imports of its script.


SCRIPTS = WORKFLOW / "workflow" / "scripts"
IMAGES, TABLES = PACKAGE / "datasets" / "images.py", PACKAGE / "tables" / "columns.py"
LEFT_OUT = {
    **dict.fromkeys(("fetch", "prepare"), (TABLES,)),
    "prepare_file": (IMAGES,),
    **dict.fromkeys(("theory", "simulate", "study"), (IMAGES, TABLES)),
}
"""Each of these files serves one kind of pool, and is in the digest that such a pool has in its
name. So these rules can leave it out, and an edit of it reruns nothing on the other kind."""


class Code(TypedDict):
    files: list[str]
    """The script's name, then the package's files. No path depends on where the code is."""
    digest: str


@cache
def code_of(stage: str) -> Code:
    """Return the files behind workflow/scripts/<stage>.py, and a digest of their contents.

    Comments and docstrings are left out, so no result may be made from a `__doc__`.
    """
    found: set[Path] = set()
    waiting = list(_uses(SCRIPTS / f"{stage}.py"))
    while waiting:
        if (path := waiting.pop()) not in found and path not in LEFT_OUT.get(stage, ()):
            found.add(path)
            waiting += _uses(path) if path.suffix == ".py" else []
    files = [f"{stage}.py", *sorted(path.relative_to(PACKAGE).as_posix() for path in found)]
    return Code(files=files, digest=_digest(files))


def require_unchanged(code: Code) -> None:
    """Stop if the code was edited after the job was planned. Its output would be mislabelled."""
    if _digest(code["files"]) != code["digest"]:
        raise InputError("The code was edited while the workflow was running. Run it again.")


def paths_of(files: list[str]) -> list[Path]:
    return [SCRIPTS / files[0], *(PACKAGE / name for name in files[1:])]


def _digest(files: list[str]) -> str:
    return hashlib.sha256(b"".join(map(_file_digest, paths_of(files)))).hexdigest()[:16]


@cache
def _file_digest(path: Path) -> bytes:
    content = "\n".join(_statements(path)).encode() if path.suffix == ".py" else path.read_bytes()
    return hashlib.sha256(content).digest()


@cache
def _statements(path: Path) -> list[str]:
    return list(statements(path.read_text("utf-8")))


@cache
def _uses(path: Path) -> list[Path]:
    """Return the package's modules that a file imports, and the data beside it that it names."""
    modules = [file for name in _imports(path) for file in _files(name)]
    code = "\n".join(_statements(path))
    named = [entry for entry in _data_in(path.parent) if f'"{entry.name}"' in code]
    data = [file for entry in named for file in (entry, *entry.rglob("*")) if file.is_file()]
    return modules + [file for file in data if file.name != "README.md"]


@cache
def _data_in(folder: Path) -> list[Path]:
    entries = folder.iterdir()
    return [
        each for each in entries if each.suffix != ".py" and not (each / "__init__.py").exists()
    ]


def _imports(path: Path) -> Iterator[str]:
    """Yield what is imported, inside functions too, but not what only the type checker imports.

    ruff sees to it that each import is absolute, and starts a line.
    """
    outermost = ""
    for statement in _statements(path):
        outermost = outermost if statement[0].isspace() else statement
        if outermost != "if TYPE_CHECKING:" and statement.split()[0] in ("from", "import"):
            match ast.parse(statement.lstrip()).body[0]:
                case ast.Import(names):
                    yield from (alias.name for alias in names)
                case ast.ImportFrom(module, names):
                    yield from (f"{module}.{alias.name}" for alias in names)


@cache
def _files(name: str) -> list[Path]:
    """Return the files that Python runs for a dotted name: its packages, and its module."""
    top, *parts = name.split(".")
    if top != "rffcurves":
        return []
    path = PACKAGE.joinpath(*parts)
    own = [file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()]
    return _files(name.rpartition(".")[0]) + own
