"""What is known of the experiments that come with the project."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import yaml

from rffcurves.core.setups import Setup, identity

LIAO, BELKIN = "liao", "belkin"


class Named(Protocol):
    """An experiment, or its result."""

    @property
    def name(self) -> str: ...

    @property
    def setups(self) -> tuple[Setup, ...]: ...


@dataclass(frozen=True)
class Shipped:
    """The fields are explained in shipped.yaml."""

    title: str
    caption: str
    paper: str = LIAO
    figure: int | None = None
    panel: str | None = None
    rereads: str | None = None
    captioned: str | None = None
    claims: list[str] = field(default_factory=list)
    time: str | None = None

    @property
    def is_ranking(self) -> bool:
        """Whether the experiment tries many pairs of classes, to find which a figure shows."""
        return self.panel == "classes"


IDENTITIES = Path(__file__).with_name("identities.json")
"""The identity of each shipped experiment's settings. `make gallery` writes it from config.yaml."""
_TEXT = Path(__file__).with_name("shipped.yaml").read_bytes()
_ENTRIES = yaml.load(_TEXT, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
SHIPPED = {name: Shipped(**entry) for name, entry in _ENTRIES.items()}
_KNOWN = json.loads(IDENTITIES.read_bytes())


def as_shipped(experiment: Named) -> Shipped | None:
    """Return the entry of an experiment, unless it is the user's own or the user changed it."""
    is_known = experiment.name in _KNOWN and _KNOWN[experiment.name] == identity(*experiment.setups)
    return SHIPPED.get(experiment.name) if is_known else None


def caption(experiment: Named) -> str:
    if entry := as_shipped(experiment):
        return entry.caption
    if experiment.name in SHIPPED:
        return "Its settings were changed, so it is not compared with the paper."
    return "An experiment of your own."


def category(experiment: Named) -> str:
    """Return the heading under which an experiment is listed."""
    entry = as_shipped(experiment)
    if entry is None:
        return "Your experiments"
    if entry.rereads:
        return "Other readings of the paper"
    if entry.paper == BELKIN:
        return "Belkin et al.'s double descent"
    return "The paper's figures" if entry.figure else "Our figures"
