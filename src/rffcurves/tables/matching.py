"""Bring rows that pandas has read into the form in which `read_table` gave the training rows."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rffcurves.base.errors import AccuracyWarning, InputError
from rffcurves.tables import cells
from rffcurves.tables.cells import are_one_word, cleaned, folded, listing
from rffcurves.tables.columns import matched


class MatchColumns(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A pipeline's first step, which reads a DataFrame as `read_table` read the training rows.

    It finds the columns by name, in any order, and skips any others. Numbers may be text such as
    "$1,200.50", and labels may differ in spaces. An array passes as it is.

    Parameters
    ----------
    decimal : {".", ","}, optional
        The decimal mark of numbers that are text. By default it is detected.
    keep_case : bool, optional
        Whether a label is new if it differs from a known one only in letter case. By default
        "ROME" is taken for "Rome", and "mW" is refused where only "MW" is known.

    Examples
    --------
    >>> training = pd.DataFrame({"area": [40.0, 60.0], "town": ["Oslo", "Rome"]})
    >>> new = pd.DataFrame({" Town": [" rome"], "rent": [900], " area": ["55 m²"]})
    >>> MatchColumns().fit(training).transform(new).to_dict("records")
    [{'area': 55.0, 'town': 'Rome'}]
    """

    __module__ = "rffcurves"  # Pickles name this, so the class is free to move.

    def __init__(self, decimal: str | None = None, keep_case: bool | None = None):
        self.decimal = decimal
        self.keep_case = keep_case

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the names of the columns, and the labels of those that hold text."""
        columns = X.items() if isinstance(X, pd.DataFrame) else ()
        self.labels_ = {
            str(name): None if is_numeric_dtype(column) else list(column.unique())
            for name, column in columns
        }
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self, "labels_")
        if not self.labels_:
            return X
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(np.asarray(X), columns=getattr(X, "columns", list(self.labels_)))
        # Without a header, pandas counts the columns from 0 and `read_table` from 1.
        is_counted = X.columns.dtype.kind == "i" and max(X.columns) <= 2 * X.shape[1]
        names = [cleaned(str(name + 1 if is_counted else name)) for name in X.columns]
        own = {name: at for at, name in enumerate(names)}
        found = matched(self.labels_, own)
        if missing := [name for name in self.labels_ if name not in found]:
            raise InputError(
                f"The model needs the columns {listing(missing)}, but these rows have "
                f"{listing(names)}. Read them with read_table, or give them those names."
            )
        columns = {name: X.iloc[:, own[same]] for name, same in found.items()}
        numbers = self._numbers({k: v for k, v in columns.items() if self.labels_[k] is None})
        labels = {
            k: _labels(k, columns[k], v, self.keep_case) for k, v in self.labels_.items() if v
        }
        return pd.DataFrame(numbers | labels, index=X.index)[list(self.labels_)]

    def _numbers(self, columns: dict[str, "pd.Series[Any]"]) -> dict[str, Any]:
        rows = {name: column for name, column in columns.items() if not is_numeric_dtype(column)}
        text = [
            cells.Column(name, column.map(str).to_numpy(object), column.index.tolist(), "row")
            for name, column in rows.items()
        ]
        decimal = self.decimal or cells.find_decimal(text, ",", [])
        read = {column.name: cells.to_numbers(column, decimal, "", {}) for column in text}
        return read | {
            k: v.to_numpy(float, na_value=np.nan) for k, v in columns.items() if k not in read
        }


def _labels(name: str, column: "pd.Series[Any]", known: list[Any], keep_case: bool | None) -> Any:
    """Return each cell as it is spelled among the `known` labels, and warn of the others."""
    labels = [label for label in known if pd.notna(label)]
    exact, loose = {cleaned(str(k)): k for k in labels}, {_key(k): k for k in reversed(labels)}
    # pandas takes the label "None" for a gap, unlike `read_table`.
    gap = "None" if "None" in exact and len(labels) == len(known) else np.nan
    codes, values = pd.factorize(column)

    def spelling(text: str) -> Any:
        if cells.is_missing(text):
            return gap
        label = exact.get(text, loose.get(_key(text), text))
        theirs = cleaned(str(label))
        if theirs == text or not isinstance(_key(text), str):
            return label
        if keep_case is None and not are_one_word([text, theirs]):
            raise InputError(
                f"{text!r} in column {name!r} differs only in letter case from {label!r} of the "
                "training rows. Give MatchColumns keep_case=True if they mean different things, "
                "or keep_case=False if they are one label."
            )
        return text if keep_case else label

    spelled = [spelling(cleaned(str(value))) for value in values]
    if unknown := [label for label in spelled if label is not gap and label not in labels]:
        warnings.warn(
            f"The training rows lack {listing(unknown)} in column {name!r}, so the model has "
            "learned nothing about that.",
            AccuracyWarning,
            stacklevel=2,
        )
    return np.array([*spelled, gap], dtype=object)[codes]


def _key(label: object) -> object:
    """Compare numerals by value, since pandas reads a code such as 01001 as a number."""
    number = pd.to_numeric(str(label), errors="coerce")
    return folded(str(label)) if pd.isna(number) else float(number)
