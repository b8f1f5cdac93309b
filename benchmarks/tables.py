"""Five public tables, split and scaled as a practitioner would. docs/estimators.md names them."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.workloads import Data
from rffcurves.base.arrays import Targets


class TableFile(NamedTuple):
    name: str
    target: str | int
    """The name of a column, or its position in a file with no header."""


TABLES = {
    "housing": TableFile("housing.csv", "median_house_value"),
    "CASP": TableFile("CASP.csv", "y"),
    "MAGIC": TableFile("magic04.data", 10),
    "diamonds": TableFile("diamonds.csv", "price"),
    "letters": TableFile("letter-recognition.data", 0),
}


def load_table(name: str) -> Data:
    """Hold out a fifth of the rows. Columns are float32 and standardised, and text is one-hot.

    The targets are a matrix: numbers as they are, two classes as ±1, and more as one-hot rows.
    """
    if not (folder := os.environ.get("RFFCURVES_TABLES_DIR")):
        raise SystemExit("Set RFFCURVES_TABLES_DIR to the tables' folder: see docs/estimators.md.")
    file, target = TABLES[name]
    frame = pd.read_csv(Path(folder, file), header=0 if isinstance(target, str) else None)
    labels, frame = frame[target].to_numpy(), frame.drop(columns=[target])
    y = Targets.from_labels(labels).values if labels.dtype == object else 1.0 * labels[:, None]
    train, test = train_test_split(np.arange(len(frame)), test_size=0.2, random_state=0)
    numbers = frame.select_dtypes("number")
    known = numbers.iloc[train]
    frame[numbers.columns] = ((numbers - known.mean()) / known.std()).fillna(0)
    X = np.ascontiguousarray(pd.get_dummies(frame), dtype=np.float32)
    return Data(X[train], y[train], X[test], y[test])
