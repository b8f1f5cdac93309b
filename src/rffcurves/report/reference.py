"""Refresh the docs' reference tables, which are derived from the declarations.

`make gallery` runs this, as `python -m rffcurves.report.reference`. A page asks for a table with a
line such as `<!-- table: Plot -->`, and the table follows that line.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from rffcurves.config.definitions import HOLDERS
from rffcurves.config.load import Config
from rffcurves.config.schema import config_schema
from rffcurves.core.locations import WORKFLOW
from rffcurves.core.maps import MAPS
from rffcurves.core.schema.data import Images
from rffcurves.core.schema.experiment import Plot
from rffcurves.core.schema.keys import Declared, own_keys
from rffcurves.core.schema.published import Published
from rffcurves.core.schema.quantities import QUANTITIES, SOURCES
from rffcurves.core.system.atomic import atomic_write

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
        rows += [(f"`{key}`", _default(each), each.key.meaning) for key, each in keys.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _default(declared: Declared) -> str:
    if declared.required:
        return "required"
    value = declared.default
    if isinstance(value, tuple):
        return f"`[{', '.join(value)}]`" if value else ""
    is_unset = value in (None, "") or (value == 0 and getattr(declared.key.read, "low", 0) > 0)
    return "" if is_unset else f"`{value}`"


if __name__ == "__main__":
    for path, content in derived_files():
        with atomic_write(path) as file:
            file.write(content.encode())
