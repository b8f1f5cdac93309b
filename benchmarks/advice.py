"""The table in docs/advise.md, and the advice on public tables.

For each of scikit-learn's small data sets, it sets the advice's predicted error beside that of
real fits. For each public table in RFFCURVES_TABLES_DIR, it gives the errors of all five models.
"""

import os
from pathlib import Path
from time import perf_counter, process_time

from numpy.typing import ArrayLike
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits

from benchmarks.verdicts import verdict
from rffcurves import Advice, advise
from rffcurves.advice.findings import NAMES

TARGETS = {
    "penguins.csv": "species",
    "auto-mpg.data": "1",
    "abalone.csv": "9",
    "winequality-white.csv": "quality",
    "magic04.data": "11",
    "letter-recognition.data": "1",
    "housing.csv": "median_house_value",
    "adult.data": "15",
    "CASP.csv": "y",
    "diamonds.csv": "price",
}
SETTINGS = ["Data", "Size", "`n_components`", "`alpha`", "`gamma`"]


def data_sets() -> dict[str, tuple[ArrayLike, ArrayLike]]:
    images, digits = load_digits(return_X_y=True)
    pair = (digits == 3) | (digits == 8)
    return {
        "digits, 3 v 8": (images[pair], digits[pair] == 8),
        "digits, ten classes": (images, digits.astype(str)),
        "diabetes": load_diabetes(return_X_y=True),
        "breast cancer": load_breast_cancer(return_X_y=True),
    }


def gap(advice: Advice) -> list[str]:
    if "gamma" in advice.plane:
        return ["no map", f"{advice.simulated_mse:.4g}", ""]
    predicted, real = advice.predicted_mse, advice.simulated_mse
    return [f"{predicted:.4g}", f"{real:.4g}", f"{predicted / real - 1:+.1%}"]


def errors(advice: Advice) -> list[str]:
    found = [advice.comparison.get(name) for name in NAMES]
    if advice.task == "classification":
        cells = [f"{each.error_rate:.1%}" if each else "" for each in found]
    else:
        cells = [f"{each.mse:.3g}" if each else "" for each in found]
    return [*cells, NAMES[advice.recommended]]


def print_header(names: list[str]) -> None:
    names = [*SETTINGS, *names, "CPU seconds"]
    print(f"\n| {' | '.join(names)} |\n|---|{'---:|' * (len(names) - 1)}")


def print_row(name: str, advice: Advice, figures: list[str], start: float) -> None:
    cells = [name, f"{advice.rows:,} × {advice.n_features_in}", f"{advice.n_components:,}"]
    cells += [f"{advice.alpha:g}", f"{advice.gamma:g}", *figures, f"{process_time() - start:.0f}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    print_header(["Predicted", "Real fits", "Gap"])
    for name, (X, y) in data_sets().items():
        start = process_time()
        advice = advise(X, y)
        print_row(name, advice, gap(advice), start)
    if not (folder := os.environ.get("RFFCURVES_TABLES_DIR")):
        print("\nSet RFFCURVES_TABLES_DIR for the table of public data.")
        return
    print_header([*NAMES.values(), "Recommended"])
    for name, target in TARGETS.items():
        start, clock = process_time(), perf_counter()
        advice = advise(Path(folder, name), target=target)
        print_row(name, advice, errors(advice), start)
    seconds = perf_counter() - clock
    verdict(seconds < 60, f"{name}, {advice.rows:,} rows: {seconds:.0f} s", "60 s on two cores")
