"""Holding out a validation part, and standardising on the rest."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from rffcurves.core.errors import InputError
from rffcurves.core.memory import require_memory
from rffcurves.library.arguments import SMALLEST
from rffcurves.numerics.distinct import merge_repeats
from rffcurves.numerics.samples import Array, HeldOut

MIN_ROWS = 20
MAX_ROWS = 2000
"""The work grows with the cube of the rows. A longer table is subsampled to this many."""


@dataclass(frozen=True)
class Split:
    """Standardised rows, and targets less the training mean, in units of `unit`."""

    X: Array
    y: Array
    validation: HeldOut
    unit: float
    threshold: float | None
    """Halfway between two classes, on the scale of `y`. None for any other target."""
    stratified: bool
    varying_columns: int
    distinct_rows: int

    @property
    def rows(self) -> int:
        return len(self.y) + len(self.validation.y)

    @property
    def baseline(self) -> float:
        """The validation error of guessing the training mean."""
        return float(np.mean(self.validation.y**2))

    @property
    def notes(self) -> tuple[str, ...]:
        if constant := self.X.shape[1] - self.varying_columns:
            return (f"Left {constant} column(s) unscaled, being constant in the training part.",)
        return ()

    def mse(self, outputs: Array) -> float:
        return float(np.mean((outputs - self.validation.y) ** 2))

    def error_rate(self, outputs: Array) -> float | None:
        """The share of validation rows on the wrong side of `threshold`, if there is one."""
        if self.threshold is None:
            return None
        return float(np.mean((outputs > self.threshold) != (self.validation.y > self.threshold)))


def split_rows(X: Array, y: Array, seed: int) -> Split:
    if len(y) < MIN_ROWS:
        raise InputError(
            f"Advice needs at least {MIN_ROWS} rows, to train on some and validate on the others, "
            f"but there are {len(y)}. Add more rows."
        )
    values, counts = np.unique(y, return_counts=True)
    if len(values) == 1:
        raise InputError(f"The target is {y[0]:g} in every row. Choose a target that varies.")
    if np.ptp(values) < SMALLEST:
        raise InputError(f"The target varies by less than {SMALLEST:g}. Use smaller units for it.")
    spans = np.ptp(X, axis=0)
    if (faint := (spans > 0) & (spans < SMALLEST)).any():
        raise InputError(
            f"Feature {faint.argmax() + 1} of {len(spans)} varies by less than {SMALLEST:g}. "
            "Use smaller units for it, or drop it."
        )

    rows = min(len(y), MAX_ROWS)
    require_memory(32.0 * rows * X.shape[1], "This advice")
    stratified = len(values) == 2 and bool(counts.min() > 1)
    sizes = {"train_size": rows - rows // 4, "test_size": rows // 4}
    X, X_held, y, y_held = train_test_split(
        X, y, **sizes, random_state=seed, stratify=y if stratified else None
    )
    if not np.ptp(y) or not np.ptp(y_held):
        raise InputError(
            f"The target is constant in the {'validation' if np.ptp(y) else 'training'} part. "
            "Add rows with its rarer values, or remove some with its commonest."
        )
    scaler = StandardScaler().fit(X)
    X, X_held = scaler.transform(X), scaler.transform(X_held)
    if not (varying := int(np.count_nonzero(X.std(axis=0) > 0.5))):
        raise InputError("Every feature is constant in the training part. Add one that varies.")

    # Targets within ±½ keep every square in range, and are never taken for ±1 labels.
    offset, unit = y.mean(), 2 * float(np.ptp(values))
    return Split(
        X=X,
        y=(y - offset) / unit,
        validation=HeldOut(X_held, (y_held - offset) / unit),
        unit=unit,
        threshold=float(values.mean() - offset) / unit if len(values) == 2 else None,
        stratified=stratified,
        varying_columns=varying,
        distinct_rows=len(merge_repeats(X, y).X),
    )
