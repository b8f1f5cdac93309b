"""Setups as flat keys, the form in which jobs get them and provenance.json keeps them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeVar

from rffcurves.core.schema.data import Data, data_type
from rffcurves.core.schema.keys import walk
from rffcurves.core.schema.setups import KINDS, PARTS, Setup

Holder = TypeVar("Holder")


def settings_of(setup: Setup | Data) -> dict[str, Any]:
    """Write a setup as the flat keys of a config, ready for JSON, without those that are unset."""
    found = {name: value for name, value, _ in walk(setup)}
    found |= {name: getattr(setup, name, None) for name in ("kind", "seed", "test_start")}
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in sorted(found.items())
        if value is not None and value != ()
    }


def setup_from(settings: Mapping[str, Any]) -> Setup:
    """Undo `settings_of`, for the settings of any release. Nothing is checked."""
    return assemble(KINDS[settings["kind"]], settings)


def record_of(members: Sequence[tuple[Setup, Mapping[str, Any]]]) -> dict[str, Any]:
    """Describe setups for provenance.json: the settings that they share, then each one's own."""
    each = [settings_of(setup) for setup, _ in members]
    shared = {k: v for k, v in each[0].items() if all(other.get(k) == v for other in each)}
    own = [
        {"swept": dict(swept), "settings": {k: v for k, v in settings.items() if k not in shared}}
        for (_, swept), settings in zip(members, each, strict=True)
    ]
    return {"settings": shared} | ({"members": own} if members[0][1] else {})


def members_from(record: Mapping[str, Any]) -> list[tuple[Setup, Mapping[str, Any]]]:
    """Undo `record_of`."""
    own = record.get("members", [{"swept": {}, "settings": {}}])
    return [(setup_from(record["settings"] | each["settings"]), each["swept"]) for each in own]


def assemble(holder: type[Holder], settings: Mapping[str, Any]) -> Holder:
    """Make a dataclass, and its parts, from flat keys."""
    given: dict[str, Any] = {}
    for name in (each.name for each in fields(holder)):  # type: ignore[arg-type]
        if name == "data":
            given[name] = assemble(data_type(settings), settings)
        elif name in PARTS:
            given[name] = assemble(PARTS[name], settings)
        elif name in settings:
            value = settings[name]
            given[name] = tuple(value) if isinstance(value, list) else value
    return holder(**given)


def digest(*parts: object) -> str:
    """Return a short hash of values that JSON can write."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def identity(*setups: Setup) -> str:
    """Return a hash by which the docs know whether their stored findings are of these settings.

    It leaves out keys that have their default, so that adding a new key changes no identity. It
    also leaves out the seed, because a run with any seed replicates the paper.
    """
    changed = [
        {name: value for name, value, declared in walk(setup) if value != declared.default}
        for setup in setups
    ]
    return digest([setup.kind for setup in setups], changed)
