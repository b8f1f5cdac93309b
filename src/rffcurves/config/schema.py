"""A JSON schema of the config, by which an editor completes and explains the keys.

It knows their names and the words that they take. All other checks are left to `load_config`.
"""

from collections.abc import Mapping
from typing import Any

from rffcurves.config.definitions import HOLDERS, READERS
from rffcurves.config.load import Config
from rffcurves.core.schema.experiment import Plot
from rffcurves.core.schema.grid import RATIO
from rffcurves.core.schema.keys import Key, own_keys
from rffcurves.core.schema.values import Choice

Schema = dict[str, Any]


def config_schema() -> Schema:
    keys = {name: Key(read, "") for name, read in READERS.items()} | _keys(*HOLDERS)
    experiment = _mapping(keys | {"ratio": RATIO})
    swept = {name: {"description": key.meaning} for name, key in (keys | {"ratio": RATIO}).items()}
    experiment["properties"] |= {"plot": _mapping(_keys(Plot)), "sweep": {"properties": swept}}
    top = _mapping(_keys(Config))
    top["properties"]["experiments"]["additionalProperties"] = experiment
    return {"$schema": "http://json-schema.org/draft-07/schema#", **top}


def _keys(*holders: type) -> dict[str, Key]:
    return {name: each.key for holder in holders for name, each in own_keys(holder).items()}


def _mapping(keys: Mapping[str, Key]) -> Schema:
    properties = {
        name: {"description": key.meaning}
        | ({"enum": [*key.read.words, None]} if isinstance(key.read, Choice) else {})
        for name, key in sorted(keys.items())
    }
    return {"properties": properties, "additionalProperties": False}
