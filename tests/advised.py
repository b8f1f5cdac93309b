"""The slow, obvious way to get the errors that `advise` reports: scikit-learn on the same folds."""

import numpy as np
from sklearn.base import clone

from rffcurves.base.arrays import Targets
from rffcurves.estimators.trials import validation_folds


def pasted(code, X=None, y=None):
    exec(code, names := {"X": X, "y": y})
    return names


def warned(advice, words):
    return any(words in warning for warning in advice.warnings)


def prepared(advice, X, y):
    """Return the prepared rows and the folds, for seed 0 and rows without copies."""
    has_classes = advice.baseline_error_rate is not None
    folds = validation_folds(Targets.from_labels(y) if has_classes else Targets(y[:, None]), 0)
    first = X.iloc[folds[0].train] if hasattr(X, "iloc") else X[folds[0].train]
    return advice.pipeline()[0].fit(first).transform(X), folds


def row_errors(advice, X, y, model="random_features", **changes):
    """Return each validated row's error."""
    rows, folds = prepared(advice, X, y)
    steps, errors = advice.pipeline(model)[1:] if isinstance(model, str) else model, []
    for train, held in folds:
        fit = clone(steps).set_params(**changes)
        found = fit.fit(rows[train], y[train]).predict(rows[held])
        errors.append(
            found != y[held] if advice.task == "classification" else (found - y[held]) ** 2
        )
    return np.concatenate(errors)
