"""Hashes of the code behind each stage. As rule parameters, they rerun what an edit affects."""

import hashlib
from functools import cache

from rffcurves.core.locations import PACKAGE

STAGES = {
    "fetch": ("core/catalogue.py", "data/idx.py", "data/images.py", "data/extract.py"),
    "prepare": ("data/pools.py", "data/tables", "pipeline/prepare.py", "store"),
    "compute": (
        *("numerics", "core", "data/pools.py"),
        *("pipeline/compute.py", "pipeline/studies.py", "pipeline/plan.py"),
    ),
    "aggregate": (
        "pipeline/aggregate.py",
        *("pipeline/provenance.py", "store"),
    ),
    "combine": ("pipeline/combine.py",),
    "plot": ("plots", "config"),
    "audit": ("report",),
    "report": ("report",),
}


@cache
def fingerprint(*stages: str) -> str:
    digest = hashlib.sha256()
    for path in (PACKAGE / name for stage in stages for name in STAGES[stage]):
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.suffix in (".py", ".yaml", ".csv", ".html", ".css"):
                digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
