"""The rule prepare_file: from the user's own file to the pool that an experiment draws from.

It has a rule of its own so that an edit to the table reader reruns no experiment on images.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from rffcurves.core.errors import InputError
from rffcurves.core.schema.data import File
from rffcurves.core.schema.records import assemble
from rffcurves.core.targets import Targets
from rffcurves.data.table_pool import table_pool
from rffcurves.data.tables.read import Table, read_file
from rffcurves.library import arguments
from rffcurves.store.pools import write_pool
from rffcurves.store.receipts import file_checksum


def prepare_file(order: dict[str, Any], to: str) -> None:
    """Write the pool of the rows of the file and of any test file, and how they were read."""
    data, tables = assemble(File, order["data"]), list[Table]()
    as_given = data.preprocess == "none"
    origin: dict[str, Any] = {"source": "file", "checksums": {}, "notes": [], "warnings": []}
    for path, checksum in zip(data.paths, order["checksums"], strict=True):
        training = tables[0] if tables else None
        tables.append(table := read_file(path, data.target, data.reading, training, as_given))
        if file_checksum(path) != checksum:
            raise InputError(f"{path} was edited while the workflow was running. Run it again.")
        # The library's own checks refuse numbers that are too large to compute with.
        arguments.numbers(f"The target of {path}", table.y)
        arguments.numbers(str(path), table.frame.select_dtypes("number").fillna(0))
        name = f"{path.name} (test)" if path.name in origin["checksums"] else path.name
        warnings = list(table.doubts if training else table.warnings)
        if checksum in origin["checksums"].values():
            warnings.append("This is the training file again, so the test errors are far too low.")
        origin["checksums"][name] = checksum
        origin["notes"] += [f"{name}: {note}" if training else note for note in table.notes]
        origin["warnings"] += [f"{name}: {warning}" for warning in warnings]
        for kind, remarks in (("Note", table.notes), ("Warning", warnings)):
            for remark in remarks:
                print(f"{kind}: {path}: {remark}", file=sys.stderr)

    train, test = tables[0], None
    if data.test_dataset:
        test = tables[1].frame, _test_targets(data, train.targets, tables[1])
    origin["rows"] = {"train": len(train.y), "test": len(test[1]) if test else 0}
    pool = table_pool(train.frame, train.targets, None if as_given else data.squared_norm, test)
    write_pool(to, pool, origin)
    _remove_outdated(Path(to), order["outdates"])


def _test_targets(data: File, training: Targets, test: Table) -> Targets:
    """Numbers that are all ±1 are classes without being asked, so the test file's must be too."""
    values = test.targets.values
    if training.classes and not test.labels and (others := values[np.abs(values) != 1]).size:
        raise InputError(
            f"{data.test_dataset}: The target holds {others[0]:g}, but in {data.dataset} it has "
            "only the classes -1 and 1. Correct it, or set task: regression."
        )
    return Targets(values, training.classes)


def _remove_outdated(pool: Path, outdates: dict[str, str]) -> None:
    """Delete the pools that were read from earlier contents of the same files, and their logs."""
    for folder in (pool.parent, Path("results/_logs/_pools")):
        for file in folder.glob(f"{outdates['files']}*"):
            if not file.name.startswith(outdates["contents"]):
                file.unlink(missing_ok=True)
