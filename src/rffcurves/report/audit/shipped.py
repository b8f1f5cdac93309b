"""What is known of the experiments that come with the project."""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

from rffcurves.config.experiment import Settings, digest


@dataclass(frozen=True)
class Shipped:
    """The fields are explained in shipped.yaml."""

    title: str
    caption: str
    digest: str
    figure: int | None = None
    panel: str | None = None
    rereads: str | None = None
    claims: list[str] = field(default_factory=list)


_TEXT = Path(__file__).with_name("shipped.yaml").read_bytes()
_ENTRIES = yaml.load(_TEXT, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
SHIPPED = {name: Shipped(**entry) for name, entry in _ENTRIES.items()}


def as_shipped(name: str, settings: Settings) -> Shipped | None:
    """Return the entry of an experiment, unless it is the user's own or the user changed it."""
    entry = SHIPPED.get(name)
    return entry if entry and entry.digest == digest(settings) else None


def caption(name: str, settings: Settings) -> str:
    if entry := as_shipped(name, settings):
        return entry.caption
    if name in SHIPPED:
        return "Its settings were changed, so it is not compared with the paper."
    return "An experiment of your own."


def category(name: str, settings: Settings) -> str:
    entry = as_shipped(name, settings)
    if entry is None:
        return "Your experiments"
    if entry.rereads:
        return "Other readings of the paper"
    return "The paper's figures" if entry.figure else "Our figures"
