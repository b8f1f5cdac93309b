"""Estimators that choose their own size, bandwidth and penalty."""

import warnings
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from rffcurves.base.arrays import Array, Targets
from rffcurves.base.budget import Budget
from rffcurves.base.errors import InputError
from rffcurves.base.machine import available_memory
from rffcurves.estimators import inputs
from rffcurves.estimators.search import MAX_COMPONENTS, SEARCH_TOLERANCE, search
from rffcurves.estimators.trials import Examples, SamplerFit
from rffcurves.library import arguments
from rffcurves.maps.model import Gamma


class _SearchedRidge(inputs.FeatureEstimator):
    """The search and the prediction, which the regressor and the classifier share."""

    # As for scikit-learn's splitters, metadata routing brings `groups` without a request.
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    intercept_: Array

    def __init__(
        self,
        max_components: int = MAX_COMPONENTS,
        gamma: Gamma | None = None,
        tolerance: float = SEARCH_TOLERANCE,
        random_state: int | np.random.RandomState | None = None,
        cv: Any = None,
    ):
        self.max_components = max_components
        self.gamma = gamma
        self.tolerance = tolerance
        self.random_state = random_state
        self.cv = cv

    def _search(self, data: Examples, y: Array, groups: ArrayLike | None) -> SamplerFit:
        """Run the search, store what it chose, and return that model fitted on all the rows."""
        largest = arguments.integer("max_components", self.max_components, 1)
        if not isinstance(self.tolerance, Real) or not 0 <= float(self.tolerance) < 1:
            raise InputError(
                f"tolerance must be a share from 0 to under 1, not {self.tolerance!r}."
            )
        if (seed := inputs.seed_of(self.random_state)) >= 2**32:
            raise InputError(f"random_state must be under 2**32, as for RBFSampler, not {seed}.")
        given = (
            None if self.gamma is None else inputs.resolved_model(data.X, data.weights, self.gamma)
        )
        found = search(
            data,
            inputs.folds_of(data, y, self.cv, groups, seed),
            max_components=largest,
            gamma=given.bandwidth if given else None,
            tolerance=float(self.tolerance),
            seed=seed,
            budget=Budget(available_memory()),
        )
        self.n_components_, self.gamma_, self.alpha_ = found.n_components, found.gamma, found.alpha
        self.path_, self._frequencies = found.path, found.model.frequencies
        if found.is_still_falling:
            warnings.warn(
                f"The validation error is still falling at max_components={largest}: the last "
                f"doubling lowered it by {found.last_gain:.1%}. Raise max_components for a better "
                "fit, at about four times the time for each doubling.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return found.model

    def _outputs(self, X: ArrayLike) -> Array:
        """Return an array of shape (rows, outputs), or (rows,) for one output."""
        rows = self._new_rows(X)
        fit = SamplerFit(self._frequencies, np.atleast_2d(self.coef_), self.intercept_)
        outputs = fit.predict(rows)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs


class RFFRidgeCV(MultiOutputMixin, RegressorMixin, _SearchedRidge):  # type: ignore[misc]
    """Ridge regression on random Fourier features, tuned by real fits on all the rows.

    With an integer `random_state`, the fitted model is `RBFSampler(gamma=gamma_,
    n_components=n_components_, random_state=random_state)` followed by `Ridge(alpha=alpha_)`. The
    columns are not scaled, so put a `StandardScaler` first unless they share one unit.

    Parameters
    ----------
    max_components : int, default=4096
        The most features to try. A `ConvergenceWarning` says if more would help.
    gamma : float, "scale" or None, default=None
        The bandwidth of the Gaussian kernel. None searches for it.
    tolerance : float, default=0.01
        The search stops when doubling the features lowers the validation MSE by less than this
        share, and takes the fewest features that come within this share of the best.
    random_state : int, RandomState or None, default=None
        Draws the features and the validation rows.
    cv : int, splitter, iterable of splits or None, default=None
        As in scikit-learn. None holds out random fifths until 2,000 rows have been validated. With
        None or an integer, groups and the copies of a row stay in one fold.

    Attributes
    ----------
    n_components_ : int
        The number of features that was chosen.
    gamma_ : float
        The chosen bandwidth.
    alpha_ : float
        The chosen penalty.
    path_ : DataFrame
        A row for each `gamma`, `n_components` and `alpha` that was tried, with its
        `validation_mse`, which is summed over the outputs.
    coef_ : ndarray of shape (n_components_,) or (outputs, n_components_)
        The weights, as `Ridge` would have them.
    intercept_ : float or ndarray of shape (outputs,)

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> y = np.sin(2 * X[:, 0]) + 0.1 * rng.normal(size=300)
    >>> RFFRidgeCV(random_state=0).fit(X, y).score(X, y) > 0.95
    True
    """

    __module__ = "rffcurves"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Search, and then fit the choice on all the rows.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, columns)
        y : array of shape (rows,) or (rows, outputs)
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row twice, in the fits and in the validation.
        groups : array of shape (rows,), optional
            The group of each row, such as its patient. Validation keeps each group whole.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            rows, values = self._training_data(X, y, multi_output=True, ensure_min_samples=2)
            targets = Targets(inputs.target_matrix(values))
            weights = inputs.row_weights(sample_weight, len(targets))
            fit = self._search(Examples(rows, targets, weights), values, groups)
        outputs = 0 if len(fit.coef) == 1 else slice(None)
        self.coef_, self.intercept_ = fit.coef[outputs], fit.intercept[outputs]
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the model's outputs.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
        """
        return self._outputs(X)


class RFFRidgeClassifierCV(ClassifierMixin, _SearchedRidge):  # type: ignore[misc]
    """A classifier that fits `RFFRidgeCV` to its classes, and predicts the largest output.

    The fitted model is `RBFSampler` followed by `RidgeClassifier`. The search compares the
    validation MSE, which is far less noisy than the error rate. For it, two classes are coded as
    ±1, and more as one-hot rows of 0 and 1.

    Parameters
    ----------
    max_components, gamma, tolerance, random_state, cv
        As for `RFFRidgeCV`.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weight of each class's rows, as in `RidgeClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, in the order of `numpy.unique`.
    n_components_, gamma_, alpha_
        As for `RFFRidgeCV`.
    path_ : DataFrame
        As for `RFFRidgeCV`, with `validation_error_rate` too.
    coef_ : ndarray of shape (n_components_,) for two classes, or else (classes, n_components_)
        The weights, as `RidgeClassifier` would have them.
    intercept_ : ndarray of shape (1,) or (classes,)

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(300, noise=0.15, factor=0.4, random_state=0)
    >>> RFFRidgeClassifierCV(random_state=0).fit(X, y).predict([[0, 0], [0, 1]])
    array([1, 0])
    """

    __module__ = "rffcurves"

    def __init__(
        self,
        max_components: int = MAX_COMPONENTS,
        gamma: Gamma | None = None,
        tolerance: float = SEARCH_TOLERANCE,
        random_state: int | np.random.RandomState | None = None,
        cv: Any = None,
        class_weight: dict[Any, float] | str | None = None,
    ):
        super().__init__(max_components, gamma, tolerance, random_state, cv)
        self.class_weight = class_weight

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Search, and then fit the choice on all the rows.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, columns)
        y : array of shape (rows,)
            Labels of two or more classes.
        sample_weight, groups
            As for `RFFRidgeCV`.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            rows, labels = self._training_data(X, y, ensure_min_samples=2)
            with inputs.as_input_errors():
                check_classification_targets(labels)
            # scikit-learn's scorers expect the classes in the order of `numpy.unique`.
            classes = np.unique(labels)
            if len(classes) < 2:
                raise InputError(f"y has only one class, {labels[0]}. Add rows of a second class.")
            targets = Targets.from_labels(labels, classes.tolist())
            data = Examples(rows, targets, self._weights(labels, sample_weight))
            fit = self._search(data, labels, groups)
        self.classes_, self.coef_, self.intercept_ = classes, fit.coef[0], fit.intercept
        if len(classes) > 2:  # RidgeClassifier codes the other classes as −1 instead of 0.
            self.coef_, self.intercept_ = 2 * fit.coef, 2 * fit.intercept - 1
        return self

    def _weights(self, labels: Array, sample_weight: ArrayLike | None) -> Array | None:
        weights = inputs.row_weights(sample_weight, len(labels))
        if self.class_weight is None:
            return weights
        with inputs.as_input_errors():
            factors = compute_sample_weight(self.class_weight, labels)
        return inputs.row_weights(
            factors * (1 if weights is None else weights), len(labels), "class_weight"
        )

    def decision_function(self, X: ArrayLike) -> Array:
        """Return a score for each class. Two classes share one, which is positive for the second.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,) for two classes, or else (rows, classes)
        """
        return self._outputs(X)

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of each row.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
        """
        outputs = self._outputs(X)
        chosen = (outputs > 0).astype(int) if outputs.ndim == 1 else outputs.argmax(axis=1)
        return np.asarray(self.classes_[chosen])
