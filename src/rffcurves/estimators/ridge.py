"""The model itself, as a scikit-learn regressor."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from rffcurves.base.arrays import Array, Entries, Rows
from rffcurves.base.budget import Budget
from rffcurves.base.errors import AccuracyWarning, InputError
from rffcurves.base.machine import available_memory
from rffcurves.estimators import inputs
from rffcurves.library import arguments
from rffcurves.maps.model import FeatureMap, Function, Gamma, Model
from rffcurves.simulation.cost import gram_bytes, qr_bytes
from rffcurves.simulation.features import (
    FOURIER,
    FeatureMatrix,
    Frequencies,
    draw_frequencies,
    float32_noise,
)
from rffcurves.simulation.fitting import RidgeProblem
from rffcurves.simulation.solvers import NormalEquations, is_always_safe

FLOAT32_MARGIN = 300
"""float32 rows stay in float32 only if the penalty is at least this many times the rounding error
that they would cause in the Gram matrix."""
DRIFT = 2
"""A stream warns once gamma="scale" of all its rows is this many times off that of the first."""
Batch = tuple[Rows, Array, Array | None]
"""Rows, their targets as a matrix, and their weights."""


@dataclass
class _Seen:
    """What `partial_fit` needs in order to go on from the rows so far."""

    settings: dict[str, Any]
    """The estimator's parameters that must not change from one batch to the next."""
    summary: NormalEquations | Batch
    """The sums of the rows so far. If `fit` had fewer rows than features, the rows are kept
    instead."""
    is_streamed: bool = False
    """Whether `partial_fit` has been called."""
    entries: Entries | None = None
    """The spread of the rows so far, while it still agrees with what gamma="scale" became."""


class RFFRidge(MultiOutputMixin, RegressorMixin, inputs.FeatureEstimator):  # type: ignore[misc]
    """Ridge regression on random features, in memory that does not grow with the rows.

    With Σ the features of the n training rows, the weights are β = (ΣᵀΣ/n + λI)⁻¹ Σᵀy/n. With an
    intercept, Σ and y are centred first. Neither the rows nor the features are scaled.

    Parameters
    ----------
    n_frequencies : int, default=500
        N ≥ 0, the number of random frequencies w.
    penalty : float, default=0.1
        The ridge penalty λ ≥ 0. At 0 the fit is the least-squares one with the smallest weights.
    gamma : float or "scale", default=0.5
        The kernel's bandwidth. An activation's weights have the variance 2γ. "scale" is
        1 / (columns × the variance of all entries of X), with the rows' weights.
    kernel : {"gaussian", "laplacian", "cauchy"}, default="gaussian"
        The kernel that Fourier features approximate.
    features : str or callable, default="cos_sin"
        "cos_sin" makes cos(wᵀx) and sin(wᵀx) of each frequency. "phase" makes only cos(wᵀx + b),
        with a random phase b. An activation f, such as "relu" or any function of an array, makes
        f(wᵀx).
    random_state : int, RandomState or None, default=None
        Draws the features. An integer gives those of run 0 of `simulated_curves` with that seed.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which is not penalised. The paper's model has none.

    Attributes
    ----------
    coef_ : ndarray of shape (features,) or (outputs, features)
        β. There are N features, or for "cos_sin" 2N, in which cosines and sines alternate.
    intercept_ : float or ndarray of shape (outputs,)
        It is 0 if `fit_intercept` is False.
    gamma_ : float
        The bandwidth that was used.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(-2, 2, 100)[:, None]
    >>> y = 10 + np.sin(2 * X[:, 0])
    >>> model = RFFRidge(50, 1e-4, random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.99
    True
    """

    __module__ = "rffcurves"  # Pickles name the class by its public name.

    def __init__(
        self,
        n_frequencies: int = 500,
        penalty: float = 0.1,
        gamma: Gamma = Model.gamma,
        kernel: str = "gaussian",
        features: str | Function = "cos_sin",
        random_state: int | np.random.RandomState | None = None,
        fit_intercept: bool = True,
    ):
        self.n_frequencies = n_frequencies
        self.penalty = penalty
        self.gamma = gamma
        self.kernel = kernel
        self.features = features
        self.random_state = random_state
        self.fit_intercept = fit_intercept

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Draw the frequencies and solve for the weights.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, columns)
        y : array of shape (rows,) or (rows, outputs)
        sample_weight : array of shape (rows,), optional
            A weight of 2 counts a row twice.

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            self._fit(self._batch(X, y, sample_weight, is_first=True))
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows, and solve for the weights that `fit` would give on all the rows so far.

        The first call draws the frequencies, and takes gamma="scale" from its own rows. A warning
        says if later rows prove that wrong. Only `penalty` may change between calls.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        self
        """
        penalty, is_first = arguments.scalar("penalty", self.penalty), not hasattr(self, "coef_")
        batch = rows, targets, weights = self._batch(X, y, sample_weight, is_first=is_first)
        if is_first:
            counted = len(targets) if weights is None else np.count_nonzero(weights)
            if self.gamma == "scale" and counted < 2:
                raise InputError(
                    'gamma="scale" is taken from the first batch, and one row has no scale. Start '
                    "with more rows, or give gamma as a number."
                )
            model, width, seed = self._feature_map(rows, weights)
            equations = self._new_equations(model.map, width, batch, penalty)
            count = width // model.per_frequency
            self._frequencies = next(draw_frequencies(model, rows.shape[1], [count], seed, run=0))
            self.gamma_ = model.bandwidth
        else:
            equations = self._equations_so_far(targets.shape[1], penalty)
        self._add(equations, batch, penalty)
        entries = self._watch_scale(batch, is_first=is_first)
        self._seen = _Seen(self._fixed_settings(), equations, is_streamed=True, entries=entries)

        budget = Budget(available_memory())
        [(safe, solutions)] = equations.solve([equations.width], np.array([penalty]), budget)
        if not safe.all():
            raise InputError(
                f"penalty={penalty:g} is too small for the sums that were kept of the earlier "
                "rows. The new rows were added. Use a larger penalty, or start a new estimator "
                "with this one."
            )
        self._store(solutions, equations.intercepts(solutions))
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
        rows = self._new_rows(X)
        return np.asarray(self._frequencies.outputs(rows, self.coef_) + self.intercept_)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the sums only after `partial_fit`, since they are far larger than the model."""
        state = super().__getstate__()
        if (seen := state.pop("_seen", None)) and seen.is_streamed:
            entries = seen.entries and tuple(seen.entries)
            state["_seen"] = vars(seen) | {"summary": vars(seen.summary), "entries": entries}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if seen := state.get("_seen"):
            equations = NormalEquations(0, 0)
            vars(equations).update(seen["summary"])
            entries = seen.get("entries") and Entries(*seen["entries"])
            self._seen = _Seen(seen["settings"], equations, is_streamed=True, entries=entries)

    def _fit(self, batch: Batch) -> None:
        penalty = arguments.scalar("penalty", self.penalty)
        rows, targets, weights = batch
        model, width, seed = self._feature_map(rows, weights)
        (n, columns), outputs = rows.shape, targets.shape[1]
        budget = _reserve(gram_bytes(n, columns, width) + 16.0 * width * (columns + outputs))

        matrix = FeatureMatrix.of_run(rows, model, width, seed, run=0)
        frequencies = matrix.frequencies(width)
        dtype = _precision(rows, frequencies, penalty)
        problem = RidgeProblem(matrix, targets, budget, weights, self.fit_intercept, dtype)
        [fit] = problem.fits([width], np.array([penalty]))
        self._store(*problem.coefficients(fit))
        self._frequencies, self.gamma_ = frequencies, model.bandwidth
        summary = problem.equations or (rows.copy(), targets.copy(), weights)
        entries = Entries.of(rows, weights) if self.gamma == "scale" else None
        self._seen = _Seen(self._fixed_settings(), summary, entries=entries)

    def _batch(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, *, is_first: bool
    ) -> Batch:
        """Check the rows, targets and weights of one call."""
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise InputError(f"fit_intercept must be True or False, not {self.fit_intercept!r}.")
        rows, targets = self._training_data(X, y, reset=is_first, multi_output=True)
        targets = inputs.target_matrix(targets)
        return rows, targets, inputs.row_weights(sample_weight, len(targets))

    def _feature_map(self, rows: Rows, weights: Array | None) -> tuple[Model, int, int]:
        """Return the model with a number for gamma, the number of features, and their seed."""
        model = inputs.resolved_model(rows, weights, self.gamma, self.kernel, self.features)
        count = int(arguments.scalar("n_frequencies", self.n_frequencies, whole=True))
        return model, model.per_frequency * count, inputs.seed_of(self.random_state)

    def _watch_scale(self, batch: Batch, *, is_first: bool) -> Entries | None:
        """Add a batch to `_Seen.entries`. Warn, once, if gamma="scale" no longer suits the rows."""
        earlier = None if is_first else self._seen.entries
        if self.gamma != "scale" or not (is_first or earlier):
            return None
        entries = Entries.of(batch[0], batch[2])
        entries = earlier.merged(entries) if earlier else entries
        if 1 / DRIFT < entries.gamma / self.gamma_ < DRIFT:
            return entries
        warnings.warn(
            f'gamma="scale" became {self.gamma_:.3g} on the first batch, but the rows so far ask '
            f"for {entries.gamma:.3g}. Start anew from a larger, shuffled batch, or give gamma as "
            "a number.",
            AccuracyWarning,
            stacklevel=3,
        )
        return None

    def _fixed_settings(self) -> dict[str, Any]:
        free = ("penalty", "random_state")
        return {name: value for name, value in self.get_params().items() if name not in free}

    def _new_equations(
        self, kind: FeatureMap, width: int, batch: Batch, penalty: float
    ) -> NormalEquations:
        # The rows will not come again. So if the penalty might prove too small for plain sums,
        # keep the slower but accurate QR factorisation from the start.
        factored = not is_always_safe(width, penalty, kind.bound)
        needed = gram_bytes(width, batch[0].shape[1], width)
        _reserve(needed + factored * qr_bytes(width, width))
        outputs = batch[1].shape[1]
        return NormalEquations(width, outputs, centred=self.fit_intercept, factored=factored)

    def _equations_so_far(self, outputs: int, penalty: float) -> NormalEquations:
        """Return the sums of the earlier rows, or refuse if new rows cannot be added to them."""
        if not hasattr(self, "_seen"):
            raise InputError(
                "partial_fit cannot go on from a stored copy of a model that `fit` made, since the "
                "copy has no sums of its rows. Train with partial_fit from the first rows on."
            )
        for name, value in self._fixed_settings().items():
            if value != self._seen.settings[name]:
                raise InputError(
                    f"{name} has changed since the first rows. Call fit to start anew."
                )
        if outputs != (earlier := np.size(self.intercept_)):
            raise InputError(f"y has {outputs} outputs, but the earlier rows had {earlier}.")
        if isinstance(self._seen.summary, NormalEquations):
            return self._seen.summary
        kind, width = self._frequencies.map, self._frequencies.width
        equations = self._new_equations(kind, width, self._seen.summary, penalty)
        self._add(equations, self._seen.summary, penalty)
        return equations

    def _add(self, equations: NormalEquations, batch: Batch, penalty: float) -> None:
        rows, targets, weights = batch
        dtype = float if equations.factored else _precision(rows, self._frequencies, penalty)
        for at, features in self._frequencies.row_blocks(rows, dtype):
            equations.add(features, targets[at], None if weights is None else weights[at])

    def _store(self, solutions: Array, intercepts: Array) -> None:
        """Keep the solution of the only penalty. A single output gets no axis of its own."""
        coef, intercept = solutions[0], intercepts[0]
        is_single = len(coef) == 1
        self.coef_ = coef[0] if is_single else coef
        self.intercept_ = float(intercept[0]) if is_single else intercept


def _reserve(needed: float) -> Budget:
    """Refuse a fit that needs more memory than there is, and return what it leaves."""
    return Budget(available_memory()).reserve(needed, "This fit", "Lower n_frequencies.")


def _precision(rows: Rows, frequencies: Frequencies, penalty: float) -> DTypeLike:
    """Choose float32 for float32 rows, unless its rounding would show in the fit.

    That rounding is known only for Fourier features. An activation may jump, or have no bound.
    """
    floor = FLOAT32_MARGIN * float32_noise(frequencies.width)
    is_fourier = frequencies.activation in FOURIER
    suffices = is_fourier and rows.dtype == np.float32 and penalty >= floor
    return np.float32 if suffices and frequencies.fit_float32(rows) else np.float64
