"""The rule aggregate: from the files of an experiment's jobs to its tables."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from rffcurves.core.schema.published import Published
from rffcurves.core.schema.records import members_from
from rffcurves.core.schema.setups import Curves
from rffcurves.numerics.samples import Columns
from rffcurves.pipeline.points import require_values
from rffcurves.pipeline.provenance import provenance
from rffcurves.pipeline.tables import Done, curves_tables
from rffcurves.pipeline.tasks import Task
from rffcurves.store.arrays import read_arrays
from rffcurves.store.results import write_result

PART = re.compile(r"[a-z]+\.[0-9a-f]{16}\.(npz|log)")


def aggregate(order: dict[str, Any], paths: Sequence[str], curves_path: str) -> None:
    done: dict[int, list[Done]] = defaultdict(list)
    notes = []
    for path in paths:
        arrays, note = read_arrays(path)
        notes.append(note)
        by_task: dict[int, Columns] = defaultdict(dict)
        for key, values in arrays.items():
            at, name = key.split("/", 1)
            by_task[int(at)][name] = values
        for position, each in enumerate(note["tasks"]):
            task = Task(**each["task"])
            done[task.member].append((task, by_task[position]))

    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    members = members_from(order["record"])
    for member, (setup, swept) in enumerate(members):
        if isinstance(setup, Curves):
            tables = curves_tables(setup, done[member], with_best=bool(order["best"]))
        else:
            tables = _study_tables(done[member])
        for name, table in tables.items():
            # A table has its own column `runs`, which is empty in the rows of a prediction. If
            # `runs` is swept, those rows need its value too.
            rest = table.drop(columns=list(swept), errors="ignore")
            parts[name].append(pd.concat([pd.DataFrame(dict(swept), table.index), rest], axis=1))
    record = provenance(order["name"], order["record"], notes)
    for warning in record.get("warnings", ()):
        print(f"Warning: {order['name']}: {warning}", file=sys.stderr)
    joined = {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}
    record |= {"changed": True} if order["changed"] else {}
    if order["published"]:
        points = order["points"]
        joined["published"] = pd.DataFrame(points["columns"])
        require_values(joined["published"], joined["curves"], Published(**order["published"]))
        record["published"] = order["published"] | {"checksum": points["checksum"]}
        record["notes_on_points"] = points["notes"]
    write_result(Path(curves_path).parent, joined, order["recipe"], record)


def _study_tables(done: list[Done]) -> dict[str, pd.DataFrame]:
    def table(prefix: str) -> pd.DataFrame:
        frames = (
            pd.DataFrame(
                {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
            )
            for _, arrays in sorted(done, key=lambda pair: pair[0].index)
        )
        return pd.concat(frames, ignore_index=True)

    names = dict.fromkeys(key.split("/")[0] for key in done[0][1])
    return {name: table(f"{name}/") for name in names}


def remove_outdated(paths: Sequence[str], logs: Path) -> None:
    """Delete the files and logs that this experiment's jobs left under earlier settings."""
    current = {Path(path).stem for path in paths}
    for file in (*Path(paths[0]).parent.iterdir(), *logs.iterdir()):
        if PART.fullmatch(file.name) and file.stem not in current:
            file.unlink(missing_ok=True)
