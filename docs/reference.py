"""Write the docs' reference tables and the config's JSON schema, from the declarations.

`make gallery` runs this. A page asks for a table with a line such as `<!-- table: Plot -->`, and
the table follows that line. The schema lets an editor complete and explain the keys.
"""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rffcurves.base.files import WORKFLOW, atomic_write
from rffcurves.base.grid import QUANTITIES, RATIO, SOURCES
from rffcurves.base.keys import Choice, Key, own_keys
from rffcurves.config.definitions import HOLDERS, READERS
from rffcurves.config.load import Config
from rffcurves.datasets.sources import Images
from rffcurves.experiments.experiment import Plot, Published
from rffcurves.maps.model import MAPS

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
    return {name: each for holder in holders for name, each in own_keys(holder).items()}


def _mapping(keys: Mapping[str, Key]) -> Schema:
    properties = {
        name: {"description": key.meaning}
        | ({"enum": [*key.read.words, None]} if isinstance(key.read, Choice) else {})
        for name, key in sorted(keys.items())
    }
    return {"properties": properties, "additionalProperties": False}


BY_NAME = {holder.__name__: holder for holder in (Config, Plot, Published, *HOLDERS)}
REQUEST = re.compile(r"(<!-- table: ([\w ]+) -->\n)(?:\n?\|.*\n)*")


def derived_files() -> Iterator[tuple[Path, str]]:
    """Yield each file that holds something derived, with the text that it should have."""
    yield WORKFLOW / "workflow/config.schema.json", json.dumps(config_schema(), indent=1) + "\n"
    for page in sorted(WORKFLOW.glob("docs/*.md")):
        text = page.read_text(encoding="utf-8")
        if REQUEST.search(text):
            yield page, REQUEST.sub(lambda found: f"{found[1]}\n{_table(found[2].split())}", text)


def _table(names: list[str]) -> str:
    rows: list[tuple[str, ...]]
    if names == ["quantities"]:
        rows = [("column", "from", "meaning"), ("---",) * 3]
        for name, each in QUANTITIES.items():
            sources = (
                "all" if each.sources == SOURCES else ", ".join(each.sources).replace("_", " ")
            )
            notes = " It needs classes." * each.needs_classes
            notes += " Only the workflow's tables have it." * (not each.in_library)
            rows.append((f"`{name}`", sources, each.meaning + notes))
    elif names == ["maps"]:
        rows = [("`features`", "the features of z = wᵀx"), ("---",) * 2]
        rows += [(f"`{name}`", each.formula) for name, each in MAPS.items()]
    else:
        keys = {key: each for name in names for key, each in own_keys(BY_NAME[name]).items()}
        if names[0] in ("File", "Gaussian"):  # These follow the images, which have some keys too.
            keys = {key: each for key, each in keys.items() if key not in own_keys(Images)}
        rows = [("key", "default", "meaning"), ("---",) * 3]
        rows += [(f"`{key}`", _default(each), each.meaning) for key, each in keys.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _default(declared: Key) -> str:
    if declared.required:
        return "required"
    value = declared.default
    if isinstance(value, tuple):
        return f"`[{', '.join(value)}]`" if value else ""
    is_unset = value in (None, "") or (value == 0 and getattr(declared.read, "low", 0) > 0)
    return "" if is_unset else f"`{value}`"


if __name__ == "__main__":
    for path, content in derived_files():
        with atomic_write(path) as file:
            file.write(content.encode())
