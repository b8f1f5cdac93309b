"""The advised model in scikit-learn: as lines to paste, and as real fits that check the theory."""

import numpy as np
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from rffcurves.advice.plane import Choice, Plane, largest_size
from rffcurves.advice.source import Source
from rffcurves.advice.split import Split
from rffcurves.core.memory import require_memory
from rffcurves.numerics.samples import Array

FITS = 10
LARGEST_GAP = 0.1

_LINES = """\
{imports}

{loading}
X_train, X_valid, y_train, y_valid = train_test_split(
    inputs, targets, train_size={n_train}, test_size={n_validation}, random_state={seed}{stratify}
)
{fitting}
mse = ((prediction - y_valid) ** 2).mean()
{scoring}"""

_SPLIT_IMPORT = "from sklearn.model_selection import train_test_split"

_IMPORTS = """\
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler"""

_FITTING = """\
model = make_pipeline(
    StandardScaler(),
    RBFSampler(gamma={gamma!r}, n_components={n_components}, random_state=0),
    Ridge(alpha={alpha!r}, fit_intercept=False),
)
offset = y_train.mean()
model.fit(X_train, y_train - offset)
prediction = model.predict(X_valid) + offset"""

_TWO_CLASSES = """\
halfway = (targets.min() + targets.max()) / 2
error_rate = ((prediction > halfway) != (y_valid > halfway)).mean()
print("MSE", mse, "misclassified", error_rate)"""


def lines_to_paste(
    source: Source, split: Split, seed: int, gamma: float, choice: Choice | None
) -> str:
    """With no `choice`, the lines guess the mean."""
    fitting = "prediction = y_train.mean()"
    if choice:
        fitting = _FITTING.format(gamma=gamma, **choice._asdict())
    return _LINES.format(
        imports="\n".join([*source.imports, _IMPORTS if choice else _SPLIT_IMPORT]),
        loading="\n".join(source.lines),
        n_train=len(split.y),
        n_validation=len(split.validation.y),
        seed=seed,
        stratify=", stratify=targets" if split.stratified else "",
        fitting=fitting,
        scoring='print("MSE", mse)' if split.threshold is None else _TWO_CLASSES,
    )


def real_outputs(split: Split, gamma: float, choice: Choice) -> Array:
    """Return the validation outputs of those lines, a row for each random_state from 0."""
    size, n = choice.n_components, len(split.y)
    require_memory(8.0 * (2 * size * (n + split.X.shape[1]) + 3 * n * n), "Checking the advice")
    outputs = []
    for random_state in range(FITS):
        sampler = RBFSampler(gamma=gamma, n_components=size, random_state=random_state)
        model = make_pipeline(sampler, Ridge(alpha=choice.alpha, fit_intercept=False, copy_X=False))
        outputs.append(model.fit(split.X, split.y).predict(split.validation.X))
    return np.array(outputs)


def disagree(predicted: float, simulated: float) -> bool:
    return abs(predicted - simulated) > LARGEST_GAP * min(predicted, simulated)


def remedy(split: Split, gamma: float, plane: Plane, failed: Choice) -> Choice | None:
    """Return a larger model that does better in real fits, with their error, if there is one.

    The theory errs most for few features, so these are multiplied until it is borne out. The
    ceiling keeps all the trials together cheaper than one check at the largest size.
    """
    best = failed
    for factor in (4, 16, 64):
        if factor * failed.n_components > largest_size(split) / 4:
            break
        trial = plane.best_at(int(plane.sizes[plane.sizes <= factor * failed.n_components][-1]))
        simulated = split.mse(real_outputs(split, gamma, trial))
        if simulated < best.mse:
            best = trial._replace(mse=simulated)
        if not disagree(trial.mse, simulated):
            break
    return None if best is failed else best
