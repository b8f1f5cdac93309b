"""The code that each stage depends on, and a digest of it.

An edit reruns the stages that list the file. The lists cannot fall behind: a job that has loaded
a module outside its list fails (see job.py), and a test holds them against the imports.
"""

import ast
import hashlib
from functools import cache
from pathlib import Path

from rffcurves.base.files import PACKAGE, WORKFLOW

SCRIPTS = WORKFLOW / "workflow" / "scripts"
_EVERY_JOB = (
    "base maps experiments/setups datasets/catalogue datasets/sources tables/options "
    "store/ownership store/receipts pipeline/job migrations"
)
_POOLS = "datasets/pools store/pools"
_IMAGES = f"{_POOLS} datasets/images datasets/shipped/*.gz pipeline/prepare"
_READER = "tables datasets/copies library/arguments forecast/cost theory/cost"
_COMPUTE = f"{_POOLS} experiments/draws theory pipeline/compute"
_RESULTS = "experiments config forecast/cost theory/cost store/results"
_TABLES = (
    f"{_RESULTS} tables forecast theory pipeline/aggregate pipeline/points pipeline/provenance"
)
_AUDIT = f"{_RESULTS} report report/*.yaml papers papers/*.yaml"
STAGES = {
    "fetch": _IMAGES,
    "prepare": _IMAGES,
    "cut_extract": _IMAGES,
    "prepare_file": f"{_POOLS} {_READER} experiments/draws pipeline/prepare_file",
    "theory": f"{_COMPUTE} prediction iterative pipeline/theory",
    "simulate": f"{_COMPUTE} simulation pipeline/simulate",
    "forecast": f"{_COMPUTE} forecast pipeline/forecast",
    "study": f"{_COMPUTE} simulation studies pipeline/study",
    "aggregate": _TABLES,
    "combine": _TABLES,
    "plot": f"{_AUDIT} plots pipeline/draw",
    "audit": _AUDIT,
    "report": f"{_AUDIT} report/templates/*",
    "gallery": f"{_AUDIT} report/templates/*",
}
"""The packages, modules and data of each stage, beside those of every job.

Drawing from a user's table takes some of the reader's code. The stages that compute need not list
it, since it is in the digest that such a pool has in its name.
"""


@cache
def files_of(stage: str) -> list[Path]:
    """Return the stage's script, and then its files in the package."""
    names = f"{_EVERY_JOB} {STAGES[stage]}".split()
    patterns = [each for name in names for each in (name, f"{name}.py", f"{name}/*.py")]
    patterns += ["__init__.py", *(f"{name.split('/')[0]}/__init__.py" for name in names)]
    found = {path for pattern in set(patterns) for path in PACKAGE.glob(pattern) if path.is_file()}
    return [SCRIPTS / f"{stage}.py", *sorted(found)]


@cache
def code_of(stage: str) -> str:
    """Return a digest of what the stage's code means.

    Comments, docstrings and layout are left out, so no result may be made from a `__doc__`.
    """
    return hashlib.sha256(b"".join(map(_digest, files_of(stage)))).hexdigest()[:16]


@cache
def checksums_of(*stages: str) -> dict[str, str]:
    """Return the checksum of each file as it was planned with, for a job to verify."""
    paths = [path for stage in stages for path in files_of(stage)]
    return {str(path): hashlib.sha256(_content(path)).hexdigest() for path in paths}


def meaning(source: str | bytes) -> str:
    """Return the syntax tree as text, without its docstrings."""
    return ast.dump(_WithoutDocstrings().visit(ast.parse(source)))


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


@cache
def _digest(path: Path) -> bytes:
    content = _content(path)
    return hashlib.sha256(meaning(content).encode() if path.suffix == ".py" else content).digest()


@cache
def _content(path: Path) -> bytes:
    """A file is read once, so that its digest and its checksum are of the same bytes."""
    return path.read_bytes()
