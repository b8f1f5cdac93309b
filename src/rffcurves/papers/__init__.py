"""The papers whose points come with us. Each has a CSV file here, and an entry in papers.yaml."""

from dataclasses import dataclass, field
from pathlib import Path

import yaml


@dataclass(frozen=True)
class Paper:
    """The fields are explained in papers.yaml."""

    name: str
    citation: str = ""
    title: str = ""
    has_formulas: bool = False
    notes: list[str] = field(default_factory=list)


_ENTRIES = yaml.safe_load(Path(__file__).with_name("papers.yaml").read_bytes())
PAPERS = {key: Paper(**entry) for key, entry in _ENTRIES.items()}


def paper_of(points: str) -> Paper:
    """Return the paper behind a value of `published`. A user's own is named after its file."""
    return PAPERS.get(points) or Paper(Path(points).name)
