"""What is known of the experiments that come with us: their titles, captions and claims.

The Snakefile imports this file, within the memory of every cluster job, so it needs no SciPy.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import yaml

from rffcurves.experiments.experiment import Published
from rffcurves.experiments.setups import Setup
from rffcurves.papers import PAPERS


class Named(Protocol):
    """An experiment, or its result."""

    @property
    def name(self) -> str: ...

    @property
    def setups(self) -> tuple[Setup, ...]: ...

    @property
    def published(self) -> Published | None: ...

    @property
    def is_changed(self) -> bool: ...


@dataclass(frozen=True)
class Shipped:
    """The fields are explained in shipped.yaml."""

    title: str
    caption: str
    paper: str | None = None
    rereads: str | None = None
    captioned: str | None = None
    claims: list[str] = field(default_factory=list)
    in_gallery: bool = False


_TEXT = Path(__file__).with_name("shipped.yaml").read_bytes()
_ENTRIES = yaml.load(_TEXT, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
SHIPPED = {name: Shipped(**entry) for name, entry in _ENTRIES.items()}


def as_shipped(experiment: Named) -> Shipped | None:
    """Return the entry of an experiment, unless it is the user's own or the user changed it."""
    return None if experiment.is_changed else SHIPPED.get(experiment.name)


def caption(experiment: Named) -> str:
    if entry := as_shipped(experiment):
        return entry.caption
    return "Its settings were changed." if experiment.is_changed else "An experiment of your own."


def category(experiment: Named) -> str:
    """Return the heading under which an experiment is listed."""
    entry = as_shipped(experiment)
    if entry is None:
        return "Your experiments"
    if entry.rereads:
        return "Other readings of a figure"
    return f"The figures of {PAPERS[entry.paper].name}" if entry.paper else "Our figures"
