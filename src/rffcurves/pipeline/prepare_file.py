"""The rule prepare_file: from the user's own file to the pool that an experiment draws from.

It has a rule of its own so that an edit to the table reader reruns no experiment on images.
"""

import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from rffcurves.base.arrays import Array, Targets
from rffcurves.base.errors import InputError
from rffcurves.base.grid import FORECAST
from rffcurves.datasets.copies import copy_groups
from rffcurves.datasets.pools import TablePool
from rffcurves.datasets.sources import File
from rffcurves.experiments.draws import draw_positions, draw_samples
from rffcurves.experiments.setups import Curves, Setup, WithData, assemble
from rffcurves.forecast.cost import require_rows
from rffcurves.library import arguments
from rffcurves.store.pools import Origin, write_pool
from rffcurves.store.receipts import file_checksum
from rffcurves.tables.files import naming
from rffcurves.tables.read import Table, read_file


def prepare_file(order: dict[str, Any], to: str) -> None:
    """Write the pool of the rows of the file and of any test file, and how they were read."""
    data = assemble(File, order["data"])
    # Nobody edits a private copy, so the bytes that are checked are the bytes that are read.
    with TemporaryDirectory() as folder:
        copies = [Path(folder, str(at)) for at in range(len(data.paths))]
        for path, copy, checksum in zip(data.paths, copies, order["checksums"], strict=True):
            with naming(path, []):
                shutil.copyfile(path, copy)
            if file_checksum(copy) != checksum:
                raise InputError(f"{path} was edited while the workflow was running. Run it again.")
        pool, tables = _read(data, copies)
    origin = _origin(data, order["checksums"], pool, tables)
    for note in origin["notes"]:
        print(f"Note: {data.path}: {note}", file=sys.stderr)
    for warning in origin["warnings"]:
        print(f"Warning: {warning}", file=sys.stderr)
    write_pool(to, pool, origin)
    _remove_outdated(Path(to), order["outdates"])


def check_file(setups: Iterable[Setup]) -> None:
    """Raise now what `prepare_file` or a data draw would refuse. Setups with no file pass."""
    for setup in setups:
        if not isinstance(setup, WithData) or not isinstance(data := setup.data, File):
            continue
        pool = _unit_pool(replace(data, squared_norm=1), *map(_checksum, data.paths))
        if not isinstance(setup, Curves):
            pool.inputs(*draw_positions(setup, pool, 0))
            continue
        if FORECAST in setup.sources:
            require_rows(len(np.unique(pool.first_copy)), setup.pilot_rows)
        for draw in range(setup.data_draws * setup.draws_rows):
            # Coding the rows is slow, and only their own scaling can fail in one draw alone.
            if draw == 0 or setup.test_scaling == "own":
                draw_samples(setup, setup.grid, pool, draw)
            else:
                draw_positions(setup, pool, draw)


def _checksum(path: Path) -> str:
    with naming(path, []):
        return file_checksum(path)


@cache
def _unit_pool(data: File, *checksums: str) -> TablePool:
    """Read the files once for all the setups that use them, for as long as they stay the same."""
    return _read(data, data.paths)[0]


def _read(data: File, sources: Sequence[Path]) -> tuple[TablePool, list[Table]]:
    """Return the pool and the table of each file. `sources` hold the bytes of `data.paths`."""
    as_given, tables = data.preprocess == "none", list[Table]()
    for path, source in zip(data.paths, sources, strict=True):
        training = tables[0] if tables else None
        table = read_file(source, data.target, data.reading, training, as_given, name=path)
        # The library's own checks refuse numbers that are too large to compute with.
        arguments.numbers(f"The target of {path}", table.y)
        arguments.numbers(str(path), table.frame.select_dtypes("number").fillna(0))
        tables.append(table)
    train, test = tables[0], None
    if data.test_dataset:
        test = tables[1].frame, _test_targets(data, train.targets, tables[1])
    pool = table_pool(train.frame, train.targets, None if as_given else data.squared_norm, test)
    if test and _has_one_table_twice(pool):
        raise InputError(
            f"test_dataset {data.test_dataset} has the same rows as dataset {data.dataset}, so it "
            "would test on the training rows. Remove test_dataset, and rows are held out for you."
        )
    return pool, tables


def _has_one_table_twice(pool: TablePool) -> bool:
    """Tell whether both files have the same rows with the same targets, in any order."""
    if 2 * pool.for_testing.sum() != len(pool.rows):
        return False
    rows = pd.DataFrame(np.hstack([pool.rows, pool.targets.values]))
    train, test = np.sort(pd.util.hash_pandas_object(rows, index=False).to_numpy().reshape(2, -1))
    return np.array_equal(train, test)


def _origin(data: File, checksums: list[str], pool: TablePool, tables: list[Table]) -> Origin:
    names = [path.name for path in data.paths]
    names[1:] = [f"{name} (test)" if name == names[0] else name for name in names[1:]]
    notes = list(tables[0].notes)
    warnings = [f"{names[0]}: {warning}" for warning in tables[0].warnings]
    n_train, n_test = len(tables[0].y), int(pool.for_testing.sum())
    if n_test:
        notes += [f"{names[1]}: {note}" for note in tables[1].notes]
        warnings += [f"{names[1]}: {doubt}" for doubt in tables[1].doubts]
        if shared := np.count_nonzero(pool.first_copy[n_train:] < n_train):
            warnings.append(
                f"{names[1]}: {shared:,} of its {n_test:,} rows are copies of rows of {names[0]}, "
                "so the test errors are lower than on new rows. To test on new rows, remove them."
            )
    elif copies := n_train - len(np.unique(pool.first_copy)):
        notes.append(f"{copies:,} rows are copies of others. A draw keeps copies on one side.")
    return {
        "source": "file",
        "checksums": dict(zip(names, checksums, strict=True)),
        "notes": notes,
        "warnings": warnings,
        "rows": {"train": n_train, "test": n_test},
    }


def table_pool(
    frame: pd.DataFrame,
    targets: Targets,
    squared_norm: float | None,
    test: tuple[pd.DataFrame, Targets] | None = None,
) -> TablePool:
    """Make the pool of a table, and of `test` rows that have its columns and classes.

    A numeric target is centred, since the model has no intercept. With no `squared_norm`, all
    numbers stay as they are.
    """
    both = pd.concat([frame, test[0]]) if test else frame
    is_text = ~frame.columns.isin(frame.select_dtypes("number").columns)
    rows = np.empty(both.shape)
    for at, name in enumerate(frame):
        rows[:, at] = _codes(both[name], frame[name]) if is_text[at] else both[name]
    values = np.vstack([targets.values, test[1].values]) if test else targets.values
    if squared_norm and not targets.classes:
        values = values - targets.values.mean(axis=0)
    targets, norm = Targets(values, targets.classes), np.asarray(squared_norm or np.nan)
    # Two gaps are equal here, which two NaNs are not.
    groups = copy_groups(np.nan_to_num(rows, nan=np.inf), targets)
    first_copy = np.unique(groups, return_index=True)[1][groups]
    return TablePool(rows, targets, is_text, norm, np.arange(len(rows)) >= len(frame), first_copy)


def _codes(labels: "pd.Series[Any]", training: "pd.Series[Any]") -> Array:
    """Number the labels in the order of the training file's: −1 is missing, and −2 is unknown."""
    known: Any = training.factorize(sort=True)[1]
    codes = known.get_indexer(labels)
    return np.where((codes < 0) & labels.notna(), -2, codes)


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
