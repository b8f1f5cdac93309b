"""A program written against format 2: it uses every public name, and must never be edited."""

import json
import pickle
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from runpy import run_module
from unittest.mock import patch

import numpy as np
from matplotlib.figure import Figure

import rffcurves
from rffcurves import (
    AccuracyWarning,
    Advice,
    InputError,
    RFFRidge,
    RFFRidgeClassifierCV,
    RFFRidgeCV,
    advise,
    corrected_kernel,
    kernel_curves,
    load_images,
    plot_curves,
    read_table,
    simulated_curves,
    theory_curves,
)

FILE = str(Path(__file__).with_name("flats.csv"))
rng = np.random.default_rng(0)
ROWS = rng.normal(size=(90, 40)) / np.sqrt(40)
TARGET = ROWS @ rng.normal(size=40) + 0.2 * rng.normal(size=90)
TARGET -= TARGET.mean()
LABELS = np.array(["low", "middle", "high"])[np.digitize(TARGET, [-0.4, 0.4])]
WEIGHTS = rng.uniform(0.5, 2, 90)
RIDGES = ("ridge", "phase_ridge", "weighted_ridge", "streamed_ridge")


def objects():
    """What a user may have pickled."""
    streamed = RFFRidge(30, 0.01, "scale", random_state=4, fit_intercept=True)
    for rows in (slice(50), slice(50, None)):
        streamed.partial_fit(ROWS[rows], TARGET[rows] + 3)
    weighted = RFFRidge(25, random_state=3, fit_intercept=True)
    return {
        "weighted_ridge": weighted.fit(ROWS, np.c_[TARGET, TARGET**2], WEIGHTS),
        "streamed_ridge": streamed,
        "searched": RFFRidgeCV(128, None, 0.05, 5).fit(ROWS, TARGET),
        "classifier": RFFRidgeClassifierCV(max_components=128, random_state=6).fit(ROWS, LABELS),
        "ridge": RFFRidge(n_frequencies=20, random_state=1).fit(ROWS, TARGET),
        "phase_ridge": RFFRidge(200, 0.0, 0.1, "laplacian", "phase", 2).fit(ROWS, TARGET),
        "table": read_table(FILE, "district", delimiter=";", decimal=",", header_row=1),
        "advice": advise(
            FILE, target="price", drop=["district"], gamma=0.05, tolerance=0.2, seed=1
        ),
    }


def describe(stored):
    table, advice = stored["table"], stored["advice"]
    assert isinstance(advice, Advice) and str(advice)
    worded = ("code", "notes", "warnings")
    return {
        **{
            name: {
                "coef_": stored[name].coef_.tolist(),
                "outputs": stored[name].predict(ROWS[:9] / 2).tolist(),
                "settings": stored[name].get_params(),
            }
            for name in RIDGES
        },
        **{
            name: {
                **{
                    key: getattr(stored[name], key) for key in ("n_components_", "alpha_", "gamma_")
                },
                "outputs": stored[name].predict(ROWS[:9] / 2).tolist(),
                "settings": stored[name].get_params(),
            }
            for name in ("searched", "classifier")
        },
        "table": {
            **{"X": table.X[:3].tolist(), "y": table.y.tolist(), "labels": table.labels},
            **{"feature_names": table.feature_names, "target_name": table.target_name},
        },
        "advice": {name: value for name, value in advice.to_dict().items() if name not in worded},
        "advice_types": {name: type(getattr(advice, name)).__name__ for name in worded},
        "plane": list(advice.plane),
    }


def command(*words):
    with patch("sys.argv", ["rffcurves", *words]), redirect_stdout(StringIO()) as printed:
        try:
            run_module("rffcurves", run_name="__main__")
        except SystemExit as end:
            assert not end.code
    return printed.getvalue()


def values():
    signs = np.sign(TARGET)
    labelled = ROWS[:50], signs[:50], ROWS[50:], signs[50:]
    numeric = ROWS[:50].tolist(), TARGET[:50, None], ROWS[50:], TARGET[50:]
    grid = {"n_frequencies": [60, 0, 10, 25], "penalty": [1, 0, 1e-3]}
    many = {"n_frequencies": np.linspace(1, 99.5, 8), "penalty": np.logspace(-6, 1, 4)}
    digits = load_images("mnist", classes=[0, 4, 9], n_train=60, n_test=30, label_noise=0.1, seed=2)
    by_ratio = {"ratio": [0.2, 2], "penalty": 0.01, "gamma": "scale"}
    tables = {
        "theory_digits": theory_curves(*digits, **by_ratio),
        "theory_iterative": theory_curves(*digits, **by_ratio, method="iterative", tolerance=0.05),
        "kernel_iterative": kernel_curves(*digits, **by_ratio, method="iterative", seed=1),
        "simulation_digits": simulated_curves(*digits, **by_ratio, runs=2),
        "theory": theory_curves(*labelled, **grid),
        "theory_phase": theory_curves(*numeric, **many, gamma=0.3, features="phase"),
        "theory_alone": theory_curves(ROWS, TARGET, n_frequencies=7, penalty=0.1, progress=True),
        "kernel": kernel_curves(*labelled, **grid),
        "kernel_cauchy": kernel_curves(*numeric, **grid, kernel="cauchy", features="phase"),
        "simulation": simulated_curves(*labelled, **grid, runs=2, seed=4),
        "simulation_laplacian": simulated_curves(*numeric, **grid, runs=1, kernel="laplacian"),
    }
    flags = ["--target", "price", "--drop", "district", "--gamma", "0.05", "--seed", "1"]
    printed = json.loads(command("advise", FILE, *flags, "--tolerance", "0.2", "--json"))
    assert rffcurves.__version__ in command("--version")
    assert "fig04_double_descent" in command("list")
    assert issubclass(InputError, ValueError) and issubclass(AccuracyWarning, UserWarning)
    ax = Figure().subplots()
    plot_curves({"theory": tables["theory"]}, "n_frequencies", "test_mse", "penalty", ax)
    assert ax.lines
    return {
        **{name: table.to_dict("list") for name, table in tables.items()},
        "images": [float(np.abs(array).sum()) for array in digits],
        "corrected": corrected_kernel(ROWS[:5], n_frequencies=3, penalty=0.1, gamma=1).tolist(),
        "command": {name: printed[name] for name in ("n_components", "alpha", "predicted_mse")},
    }


if __name__ == "__main__":
    made = objects()
    Path("objects.pickle").write_bytes(pickle.dumps(made))
    Path("values.json").write_text(json.dumps({"values": values(), "objects": describe(made)}))
