"""The rule prepare_file: from the user's own file to the pool that an experiment draws from.

It has a rule of its own so that an edit to the table reader reruns no experiment on images.
"""

import sys
from typing import Any

import numpy as np

from rffcurves.core.errors import InputError
from rffcurves.core.setups import File, assemble
from rffcurves.data.table_pool import table_pool
from rffcurves.data.tables.read import read_file
from rffcurves.library import arguments
from rffcurves.store.pools import write_pool
from rffcurves.store.receipts import file_checksum


def prepare_file(order: dict[str, Any], to: str) -> None:
    """Write the pool of the file's rows, with a record of how the file was read."""
    data, checksum = assemble(File, order["data"]), order["checksums"][0]
    table = read_file(data.path, data.target, data.reading)
    if file_checksum(data.path) != checksum:
        raise InputError(f"{data.dataset} was edited while the workflow was running. Run it again.")
    for note in table.notes:
        print(f"Note: {data.dataset}: {note}", file=sys.stderr)
    # The library's own checks refuse numbers that are too large to compute with.
    arguments.numbers(f"The target of {data.dataset}", table.targets.values.squeeze())
    pool = table_pool(table.frame, table.targets, data.squared_norm)
    arguments.numbers(data.dataset, np.nan_to_num(pool.rows))
    for warning in table.warnings:
        print(f"Warning: {data.dataset}: {warning}", file=sys.stderr)
    origin = {"source": "file", "checksums": {data.path.name: checksum}, "notes": table.notes}
    write_pool(to, pool, origin)
