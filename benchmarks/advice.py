"""The table of gaps in docs/advise.md.

For each of scikit-learn's small data sets, it sets the advice's predicted error beside the mean of
ten real fits: on the default split, and at worst over several splits.
"""

from time import process_time

from numpy.typing import ArrayLike
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits

from rffcurves import Advice, advise

SPLITS = 5


def data_sets() -> dict[str, tuple[ArrayLike, ArrayLike]]:
    images, digits = load_digits(return_X_y=True)
    pair = (digits == 3) | (digits == 8)
    return {
        "digits, 3 v 8": (images[pair], digits[pair] == 8),
        "digits, odd v even": (images, digits % 2),
        "digits, as a number": (images, digits),
        "diabetes": load_diabetes(return_X_y=True),
        "breast cancer": load_breast_cancer(return_X_y=True),
    }


def gap(advice: Advice) -> float:
    return advice.predicted_mse / advice.simulated_mse - 1


def row(name: str, X: ArrayLike, y: ArrayLike) -> list[str]:
    start = process_time()
    first = advise(X, y)
    seconds = process_time() - start
    gaps = [gap(first), *(gap(advise(X, y, seed=seed)) for seed in range(1, SPLITS))]
    return [
        name,
        f"{first.rows:,} × {first.n_features_in}",
        f"{first.n_components:,}",
        f"{first.alpha:g}",
        f"{first.gamma:g}",
        f"{first.predicted_mse:.4g}",
        f"{first.simulated_mse:.4g}",
        f"{gaps[0]:+.1%}",
        f"{max(gaps, key=abs):+.1%}",
        f"{seconds:.1f}",
    ]


def main() -> None:
    header = ["Data", "Size", "`n_components`", "`alpha`", "`gamma`", "Predicted", "Real fits"]
    header += ["Gap", f"Worst of {SPLITS} splits", "CPU seconds"]
    print(f"| {' | '.join(header)} |\n|---|{'---:|' * (len(header) - 1)}")
    for name, (X, y) in data_sets().items():
        print(f"| {' | '.join(row(name, X, y))} |", flush=True)
