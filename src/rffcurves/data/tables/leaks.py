"""Find the columns that give the target away."""

from typing import Any

import numpy as np
import pandas as pd

from rffcurves.core.schema.reading import flag
from rffcurves.core.targets import Targets
from rffcurves.data.tables.words import listing


def giveaways(frame: pd.DataFrame, targets: Targets, from_file: bool = True) -> list[str]:
    """Warn of columns that determine the target: one by itself, or a weighted sum of several."""
    rows = np.unique(np.linspace(0, len(frame) - 1, 5000).astype(int))
    frame, targets = frame.iloc[rows], targets[rows]
    y = pd.Series(targets.class_index if targets.classes else targets.values[:, 0], frame.index)
    if len(frame) < 20 or y.nunique() < 2:
        return []
    found = [[name] for name in frame if _fixes(frame[name], y, bool(targets.classes))]
    numbers = frame.select_dtypes("number").drop(columns=[f[0] for f in found], errors="ignore")
    if not targets.classes and 0 < numbers.shape[1] <= min(500, len(frame) / 4):
        found += filter(None, [_terms(numbers.astype(float), y)])
    return [
        f"The target can be worked out from {listing(names)} alone. If that is not known when "
        f"you predict, the errors are far too low: leave it out{_flags(names) * from_file}."
        for names in found[:6]
    ]


def _flags(names: list[Any]) -> str:
    return ", with " + " and ".join(flag("drop", name) for name in names[:6])


def _fixes(column: "pd.Series[Any]", y: "pd.Series[Any]", has_classes: bool) -> bool:
    """Tell whether each value goes with one target, or the column sorts the rows by target."""
    codes, values = pd.factorize(column)
    known, y = codes >= 0, y.reset_index(drop=True)
    if known.mean() < 0.5 or y[known].nunique() < 2:
        return False
    if len(values) <= known.sum() / 5:
        return bool(y[known].groupby(codes[known]).nunique().max() == 1)
    if not pd.api.types.is_numeric_dtype(column):
        return False
    steps = np.diff(y.to_numpy()[known][np.argsort(column[known].to_numpy(float), kind="stable")])
    if has_classes:
        return bool(np.count_nonzero(steps) == y.nunique() - 1)
    return bool(np.all(steps >= 0) or np.all(steps <= 0))


def _terms(numbers: pd.DataFrame, y: "pd.Series[Any]") -> list[Any]:
    """Return the columns of a weighted sum that equals the target, if there is one."""
    both = np.column_stack([numbers, y])[numbers.notna().all(axis=1)]
    if len(both) < 4 * both.shape[1]:
        return []
    both = both / np.maximum(np.abs(both).max(axis=0), 1e-300)
    both = (both - both.mean(axis=0)) / np.maximum(both.std(axis=0), 1e-12)
    weights = np.linalg.lstsq(both[:, :-1], both[:, -1], rcond=1e-8)[0]
    is_exact = np.mean((both[:, :-1] @ weights - both[:, -1]) ** 2) < 1e-6
    return list(numbers.columns[np.abs(weights) > 0.01]) if is_exact else []
