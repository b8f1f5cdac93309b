"""The code that a stage depends on, found from the imports of its script."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TypedDict

from rffcurves.core.errors import InputError
from rffcurves.core.locations import PACKAGE, WORKFLOW

SCRIPTS = WORKFLOW / "workflow" / "scripts"


class Code(TypedDict):
    files: list[str]
    """The script's name, then the package's files. No path depends on where the code is."""
    digest: str


@cache
def code_of(stage: str) -> Code:
    """Return the files behind workflow/scripts/<stage>.py, and a digest of their contents."""
    found: set[Path] = set()
    waiting = list(_uses(SCRIPTS / f"{stage}.py"))
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _uses(path) if path.suffix == ".py" else []
    files = [f"{stage}.py", *sorted(path.relative_to(PACKAGE).as_posix() for path in found)]
    return Code(files=files, digest=_digest(files))


def require_unchanged(code: Code) -> None:
    """Stop if the code was edited after the job was planned. Its output would be mislabelled."""
    if _digest(code["files"]) != code["digest"]:
        raise InputError("The code was edited while the workflow was running. Run it again.")


def _digest(files: list[str]) -> str:
    digest = hashlib.sha256()
    for path in (SCRIPTS / files[0], *(PACKAGE / name for name in files[1:])):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]


@cache
def _uses(path: Path) -> list[Path]:
    """Return the package's modules that a file imports, and the data beside it that it names."""
    source = path.read_text(encoding="utf-8")
    modules = [file for name in _imports(ast.parse(source).body) for file in _files(name)]
    named = [
        entry
        for entry in path.parent.iterdir()
        if f'"{entry.name}"' in source and entry.suffix != ".py"
        if not (entry / "__init__.py").exists()
    ]
    data = [file for entry in named for file in (entry, *entry.rglob("*")) if file.is_file()]
    return modules + [file for file in data if file.name != "README.md"]


def _imports(statements: Iterable[ast.AST]) -> Iterator[str]:
    """Yield what is imported, inside functions too, but not what only the type checker imports."""
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
            yield from _imports(node.orelse)
        elif not isinstance(node, ast.expr):
            yield from _imports(ast.iter_child_nodes(node))


def _files(name: str) -> Iterator[Path]:
    """Yield the files that Python runs for a dotted name: its packages, and its module."""
    top, *parts = name.split(".")
    for end in range(len(parts) + 1 if top == "rffcurves" else 0):
        path = PACKAGE.joinpath(*parts[:end])
        yield from (f for f in (path / "__init__.py", path.with_suffix(".py")) if f.is_file())
