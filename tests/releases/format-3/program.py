"""A program written against format 3: it uses every public name, and must never be edited."""

import json
import pickle
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from runpy import run_module
from unittest.mock import patch

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import rffcurves
from rffcurves import (
    AccuracyWarning,
    Advice,
    InputError,
    MatchColumns,
    RFFRidge,
    RFFRidgeClassifierCV,
    RFFRidgeCV,
    advise,
    corrected_kernel,
    gram_spectrum,
    kernel_curves,
    load_images,
    plot_curves,
    read_table,
    simulated_curves,
    theory_curves,
    theory_outputs,
)

FILE = str(Path(__file__).with_name("flats.csv"))
NEW_FILE = str(Path(__file__).with_name("new_flats.csv"))
rng = np.random.default_rng(0)
ROWS = rng.normal(size=(90, 40)) / np.sqrt(40)
TARGET = ROWS @ rng.normal(size=40) + 0.2 * rng.normal(size=90)
TARGET -= TARGET.mean()
LABELS = np.array(["low", "middle", "high"])[np.digitize(TARGET, [-0.4, 0.4])]
WEIGHTS = rng.uniform(0.5, 2, 90)
TALL = rng.normal(size=(2100, 3))
TALL_TARGET = np.sin(TALL[:, 0]) + rng.normal(size=2100)
RIDGES = ("ridge", "phase_ridge", "weighted_ridge", "streamed_ridge")
RIDGES += ("relu_ridge", "own_ridge", "streamed_relu")
SEARCHES = ("searched", "classifier", "grouped", "two_classes")
ADVICE = ("advice", "searched_advice", "class_advice")


def raised(call):
    try:
        call()
    except InputError as error:
        return error
    raise AssertionError("it should have been refused")


def bell(A, B):
    return np.exp(-np.abs(A[:, None] - B).sum(axis=2) / 8)


def objects():
    """What a user may have pickled."""
    streamed = RFFRidge(30, 0.01, "scale", random_state=4, fit_intercept=True)
    for rows in (slice(50), slice(50, None)):
        streamed.partial_fit(ROWS[rows], TARGET[rows] + 3)
    weighted = RFFRidge(25, random_state=3, fit_intercept=True)
    flats = read_table(FILE, "price")
    classes = advise(flats.frame, np.where(flats.y > 300, "dear", "cheap"), gamma=0.05)
    advice = advise(FILE, target="price", drop=["district"], gamma=0.05, tolerance=0.2, seed=1)
    kept = read_table(FILE, "price", drop=["district"])
    two = RFFRidgeClassifierCV(64, 0.5, random_state=7, cv=3, class_weight="balanced")
    return {
        "relu_ridge": RFFRidge(30, features="relu", random_state=5).fit(ROWS, TARGET),
        "own_ridge": RFFRidge(30, features=np.tanh, random_state=5).fit(ROWS, TARGET),
        "streamed_relu": RFFRidge(15, features="gelu", random_state=6).partial_fit(ROWS, TARGET),
        "grouped": RFFRidgeCV(64, "scale", random_state=8).fit(
            ROWS, TARGET, groups=np.arange(90) // 3
        ),
        "two_classes": two.fit(ROWS, np.where(TARGET > 0, "up", "down")),
        "flats": flats,
        "new_flats": read_table(NEW_FILE, like=flats),
        "matcher": MatchColumns(decimal=",").fit(flats.frame),
        "searched_advice": advise(TALL, TALL_TARGET, gamma=0.3, tolerance=0.2),
        "class_advice": classes,
        "pipeline": advice.pipeline().fit(kept.frame, kept.y),
        "class_pipeline": classes.pipeline("linear").fit(flats.frame, flats.y > 300),
        "error": raised(lambda: theory_curves(ROWS, TARGET, n_frequencies=5, penalty=-1)),
        "warning": AccuracyWarning("It may be off."),
        "weighted_ridge": weighted.fit(ROWS, np.c_[TARGET, TARGET**2], WEIGHTS),
        "streamed_ridge": streamed,
        "searched": RFFRidgeCV(128, None, 0.05, 5).fit(ROWS, TARGET),
        "classifier": RFFRidgeClassifierCV(max_components=128, random_state=6).fit(ROWS, LABELS),
        "ridge": RFFRidge(n_frequencies=20, random_state=1).fit(ROWS, TARGET),
        "phase_ridge": RFFRidge(200, 0.0, 0.1, "laplacian", "phase", 2).fit(ROWS, TARGET),
        "table": read_table(FILE, "district", delimiter=";", decimal=",", header_row=1),
        "advice": advice,
    }


def describe(stored):
    table, advice = stored["table"], stored["advice"]
    assert all(isinstance(stored[name], Advice) and str(stored[name]) for name in ADVICE)
    assert isinstance(stored["error"], InputError) and "penalty" in str(stored["error"])
    assert isinstance(stored["warning"], AccuracyWarning)
    by_pandas = pd.read_csv(NEW_FILE, sep=";", decimal=",").iloc[:5, ::-1]
    again = read_table(NEW_FILE, "price", like=stored["flats"])
    worded = ("code", "notes", "warnings")
    texts = (*worded, "recommended_code", "validation")
    return {
        **{
            name: {
                "coef_": stored[name].coef_.tolist(),
                "outputs": stored[name].predict(ROWS[:9] / 2).tolist(),
                "settings": {
                    key: getattr(value, "__name__", value)
                    for key, value in stored[name].get_params().items()
                },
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
            for name in SEARCHES
        },
        "table": {
            **{"X": table.X[:3].tolist(), "y": table.y.tolist(), "labels": table.labels},
            **{"feature_names": table.feature_names, "target_name": table.target_name},
        },
        **{
            name: {key: value for key, value in stored[name].to_dict().items() if key not in texts}
            for name in ADVICE
        },
        "routes": [stored[name].method for name in ADVICE[:2]],
        "flats": {"X": again.X[:3].tolist(), "y": again.y.tolist()},
        "new_flats": stored["new_flats"].X[:3].tolist(),
        "matcher": stored["matcher"].transform(by_pandas).to_dict("list"),
        "pipeline": {"outputs": stored["pipeline"].predict(by_pandas).tolist()},
        "class_pipeline": {"outputs": stored["class_pipeline"].predict(again.frame).tolist()},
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
    shifted = load_images(
        "mnist",
        classes=[8, 9],
        n_train=30,
        test_dataset="fashion-mnist",
        test_pool_size=20,
        test_scaling="own",
    )
    few = {"n_frequencies": [10, 120], "penalty": [1e-3, 1]}
    tables = {
        "theory_relu": theory_curves(*shifted, **few, features="relu"),
        "theory_own_activation": theory_curves(*numeric, **few, features=np.tanh),
        "theory_own_kernel": theory_curves(*labelled, **few, kernel=bell),
        "theory_text": theory_curves(ROWS[:50], LABELS[:50], ROWS[50:], LABELS[50:], **few),
        "kernel_erf": kernel_curves(*numeric, **few, features="erf"),
        "simulation_sign": simulated_curves(*labelled, **few, features="sign", runs=2),
        "simulation_own_kernel": simulated_curves(*labelled, **few, kernel=bell, runs=2),
        "spectrum": gram_spectrum(ROWS[:20], ratio=2).iloc[::20],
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
        "shifted_images": [float(np.abs(array).sum()) for array in shifted],
        "outputs": [each.tolist() for each in theory_outputs(*labelled[:3], ratio=2, penalty=0.1)],
        "corrected": corrected_kernel(ROWS[:5], n_frequencies=3, penalty=0.1, gamma=1).tolist(),
        "command": {name: printed[name] for name in ("n_components", "alpha", "predicted_mse")},
    }


if __name__ == "__main__":
    made = objects()
    Path("objects.pickle").write_bytes(pickle.dumps(made))
    Path("values.json").write_text(json.dumps({"values": values(), "objects": describe(made)}))
