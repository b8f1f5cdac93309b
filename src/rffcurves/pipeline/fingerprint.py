"""The code that a stage depends on, found from the imports of its script."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TypedDict

from rffcurves.core.errors import InputError
from rffcurves.core.locations import PACKAGE, WORKFLOW
from rffcurves.pipeline.statements import statements

SCRIPTS = WORKFLOW / "workflow" / "scripts"
POOL_MAKERS = {PACKAGE / "data" / "images.py", PACKAGE / "data" / "table_pool.py"}
"""Each serves one kind of pool, whose name holds its digest. So the rules that compute from pools
can leave them out, and an edit of one reruns nothing on the other kind of data."""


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
    left_out = POOL_MAKERS if stage in ("theory", "simulate", "study") else set()
    waiting = list(_uses(SCRIPTS / f"{stage}.py"))
    while waiting:
        if (path := waiting.pop()) not in found and path not in left_out:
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
        content = _code(path.read_text("utf-8")) if path.suffix == ".py" else path.read_bytes()
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()[:16]


@cache
def _code(source: str) -> bytes:
    return "\n".join(statements(source)).encode()


@cache
def _uses(path: Path) -> list[Path]:
    """Return the package's modules that a file imports, and the data beside it that it names."""
    source = path.read_text("utf-8")
    modules = [file for name in _imports(ast.parse(source).body) for file in _files(name)]
    named = [
        entry
        for entry in path.parent.iterdir()
        if f'"{entry.name}"'.encode() in _code(source) and entry.suffix != ".py"
        if not (entry / "__init__.py").exists()
    ]
    data = [file for entry in named for file in (entry, *entry.rglob("*")) if file.is_file()]
    return modules + [file for file in data if file.name != "README.md"]


def _imports(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Yield what is imported, inside functions too, but not what only the type checker imports."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
            yield from _imports(node.orelse)
        elif not isinstance(node, ast.expr):
            yield from _imports(ast.iter_child_nodes(node))


@cache
def _files(name: str) -> list[Path]:
    """Return the files that Python runs for a dotted name: its packages, and its module."""
    top, *parts = name.split(".")
    if top != "rffcurves":
        return []
    path = PACKAGE.joinpath(*parts)
    own = [file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()]
    return _files(name.rpartition(".")[0]) + own
