"""The workflow's figures show the values of their tables, legibly."""

import warnings
from contextlib import chdir
from dataclasses import replace
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.contour import ContourSet
from numpy.testing import assert_allclose

from drawings import drawn, legend, line, markers, marks
from experiments import build, define
from rffcurves import load_images, theory_curves
from rffcurves.config.load import load_config
from rffcurves.experiments.setups import Curves
from rffcurves.plots.figure import save_figure
from rffcurves.plots.scales import landmarks
from rffcurves.plots.style import print_style
from runner import SMALL

CONFIG = load_config({})
TEN_CLASSES = {"n_train": 100, "n_test": 100, "method": "exact"}
SMALLER = {
    "marchenko_pastur": {"dimension": 20, "n_train": 200},
    "resolvent": {"dimension": 20, "n_train": [200, 40], "runs": 3},
    "gram_spectrum": {"n_train": 40, "runs": 3},
    "kernel_convergence": {"n_train": [16, 32], "runs": 4},
    "belkin_double_descent": TEN_CLASSES
    | {"n_frequencies": [2, 5, 10, 45, 50, 55, 300], "simulate_up_to": 10},
    "more_data_can_hurt": {
        **{"n_frequencies": 20, "n_test": 50, "runs": 3},
        "sweep": {"n_train": [10, 30, 40, 50, 100], "label_noise": [0, 0.2]},
    },
    "triple_descent": {"n_test": 50, "n_frequencies": 50, "pilot_rows": 256, "runs": 3}
    | {"data_draws": 3, "sweep": {"features": ["linear", "tanh", "abs"], "n_train": [10, 50, 200]}},
    "scaling_laws": {"dimension": 200, "n_frequencies": [10, 40, "inf"], "runs": 3}
    | {"data_draws": 3, "sweep": {"n_train": [16, 64]}},
    "rows_and_features": {"test_split": "train", "n_test": 50, "n_frequencies": [10, 30, 100]}
    | {"pilot_rows": 256, "runs": 1, "sweep": {"n_train": [20, 100, 400]}},
    "full_mnist": TEN_CLASSES
    | {"ratio": {"log10": [-2, 0.5], "points": 12}, "simulate_up_to": 20}
    | {"penalty": {"log10": [-4, 1], "points": 6}},
}
WIDE = {
    "n_frequencies": {"linear": [0, 140], "points": 15},
    "penalty": {"log10": [-4, 1], "points": 14},
}


def smaller(name):
    setup = CONFIG.experiments[name].setups[0]
    if not isinstance(setup, Curves):
        return {"extends": name} | SMALLER[setup.kind]
    return {"extends": name, "runs": 3, "data_draws": 1} | SMALLER.get(name, {"n_train": 40})


CASES = {
    **{
        name: smaller(name)
        for name in (*CONFIG.build, *sorted(SMALLER.keys() & CONFIG.experiments.keys()))
        if not name.startswith("audit")
    },
    "one_point": SMALL | {"n_frequencies": 20, "penalty": 0, "runs": 1, "data_draws": 1},
    "zeros": SMALL | {"n_frequencies": [0, 10, 30, 300], "penalty": [0, 1]},
    "gap": SMALL | {"n_frequencies": [0, 10, 30, 300], "penalty": [0, 1], "plot": {"style": "gap"}},
    "gap_of_one_run": SMALL | {"runs": 1, "data_draws": 1, "plot": {"style": "gap"}},
    "dense_best_of_one_run_to_a_draw": SMALL
    | {"runs": 2, "data_draws": 2, "dense": "penalty", "plot": {"best": "penalty", "x": "ratio"}},
    "map": SMALL | WIDE,
    "map_of_one_fit": SMALL | WIDE | {"simulate_up_to": 10},
    "many_panels": SMALL | WIDE | {"plot": {"x": "penalty", "y": "test_mse"}},
    "many_lines": SMALL
    | {"penalty": {"log10": [-4, 1], "points": 12}}
    | {"plot": {"x": "ratio", "lines": "penalty", "best": "penalty"}},
    "laplacian": SMALL | {"kernel": "laplacian", "gamma": 0.05, "features": "phase"},
    "narrow": SMALL | {"plot": {"y": "test_mse", "size": [3.3, 4], "title": "a long title " * 12}},
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Return a function from a definition to its result and its plot. Each is built once."""
    folder, results = tmp_path_factory.mktemp("plots"), {}

    def make(definition):
        if (key := repr(definition)) not in results:
            experiment = define(definition, f"mine{len(results)}")
            results[key] = build(experiment, folder), experiment.plot
        return results[key]

    return make


def rows_of(table, source, **where):
    for column, value in {"source": source, **where}.items():
        table = table[table[column] == value]
    return table


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name in CONFIG.experiments)) for name in CASES],
)
@pytest.mark.slow
def test_nothing_is_clipped_or_overlaps(name, made):
    result, plot = made(CASES[name])
    with warnings.catch_warnings(action="error"):
        figure = drawn(result, plot)
        with print_style():
            FigureCanvasAgg(figure).draw()
    assert any(axes.get_xlabel() for axes in figure.axes) and figure.axes[0].get_ylabel()
    with print_style():
        parts = *figure.axes, *figure.legends, *figure.texts
        boxes = [part.get_tightbbox().padded(-1) for part in parts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


@pytest.mark.slow
def test_a_panel_shows_its_rows_of_the_table(made):
    result, plot = made(SMALL | {"plot": {"x": "penalty", "y": "test_mse"}})
    figure = drawn(result, plot)
    assert figure.get_suptitle() == "MNIST 3 v 7, n = 60, γ = 0.5"
    axes = figure.axes[1]
    assert axes.get_title() == "N = 30"
    for source in ("theory", "kernel_limit"):
        rows = rows_of(result.curves, source, n_frequencies=30)
        assert_allclose(line(axes, f"test_mse {source}"), rows[["penalty", "test_mse"]].T)
    fits = rows_of(result.curves, "simulation", n_frequencies=30)
    expected = fits["penalty"], fits["test_mse"], 2 * fits["test_mse_sem"]
    assert_allclose(markers(axes, "test_mse simulation"), expected)


@pytest.mark.slow
def test_a_dense_line_is_right_between_the_simulated_sizes(made):
    sizes = {"n_frequencies": [6, 30, 90], "penalty": 1e-7, "data_draws": 1, "dense": "ratio"}
    axes = drawn(*made(SMALL | sizes | {"plot": {"x": "ratio", "y": "test_mse"}})).axes[0]
    data = load_images("mnist", classes=[3, 7], n_train=60, n_test=40)
    between = theory_curves(*data, ratio=[0.27, 0.45, 0.47, 0.53, 0.9], penalty=1e-7)
    read = np.interp(between["ratio"], *line(axes, "test_mse theory"))
    assert_allclose(read, between["test_mse"], rtol=0.02)
    assert len(markers(axes, "test_mse simulation")[0]) == 3


@pytest.mark.slow
def test_a_compressed_axis_has_no_corner_and_a_peak_has_its_error(made):
    result, plot = made(CASES["fig04_double_descent"])
    axes = drawn(result, plot).axes[0]
    below, knee, above, last = axes.xaxis.get_transform().transform([0.999, 1, 1.001, 5])
    assert above - knee == pytest.approx(knee - below, rel=0.01) and last < 3 * knee
    fits = rows_of(result.curves, "simulation", penalty=1e-7)
    peak = fits.loc[fits["test_mse"].idxmax()]
    note = next(text.get_text() for text in axes.texts if "±" in text.get_text())
    height, error = (float(word.replace(",", "")) for word in note.split()[1::2])
    assert_allclose([height, error], [peak["test_mse"], 2 * peak["test_mse_sem"]], rtol=0.05)


def test_crowded_markers_do_not_hide_the_theory(made):
    axes = drawn(*made(CASES["fig05_noise"])).axes[0]
    test, train = (container[0] for container in axes.containers)
    theory = next(each for each in axes.lines if each.get_label() == "_train_mse theory train")
    assert test.get_zorder() < theory.get_zorder()
    start, step = train.get_markevery()
    assert 3 <= len(train.get_xdata()[start::step]) <= 8


@pytest.mark.slow
def test_a_sweep_of_n_marks_the_transition_and_adds_the_best_penalty(made):
    result, plot = made(CASES["more_data_can_hurt"])
    figure = drawn(result, plot)
    assert figure.get_suptitle() == "MNIST 3 v 7, N = 20, γ = 0.5"
    for axes, noise in zip(figure.axes, (0, 0.2), strict=True):
        assert axes.get_title() == f"label noise = {noise}" and marks(axes) == [40]
        assert axes.get_ylim() == figure.axes[0].get_ylim()
        fixed = rows_of(result.curves, "theory", label_noise=noise, penalty=1e-6)
        assert_allclose(line(axes, "test_mse theory λ = 10⁻⁶"), fixed[["n_train", "test_mse"]].T)
        least = rows_of(result.tables["dense"], "theory", label_noise=noise).groupby("n_train")
        assert_allclose(line(axes, "test_mse theory best λ")[1], least["test_mse"].min())


@pytest.mark.parametrize("named", ["ratio", "n_frequencies"])
@pytest.mark.slow
def test_ratios_that_were_rounded_along_n_stay_one_line_each(made, named):
    keys = {"n_frequencies": None, "ratio": [0.1, 0.12, 2], "penalty": 0.1, "dense": "ratio"}
    sweep = {"sweep": {"n_train": [11, 23, 47]}, "plot": {"x": "n_train", "lines": named}}
    result, plot = made(SMALL | keys | sweep)
    axes = drawn(result, plot).axes[0]
    theory = rows_of(result.curves, "theory").set_index(["n_train", "n_frequencies"])["test_mse"]
    for ratio in keys["ratio"]:
        expected = [theory[n, round(ratio * n)] for n in (11, 23, 47)]
        assert_allclose(line(axes, f"test_mse theory N/n = {ratio}"), [(11, 23, 47), expected])
    assert marks(axes) == []


@pytest.mark.slow
def test_each_line_gets_its_own_transition(made):
    sweep = {"sweep": {"features": ["cos_sin", "phase"]}, "penalty": 0.1}
    figure = drawn(*made(SMALL | sweep | {"plot": {"x": "n_frequencies", "lines": "features"}}))
    assert marks(figure.axes[0]) == [30, 60]
    assert {"phase features", "2N = n", "N = n"} <= set(legend(figure))
    assert "features" not in figure.get_suptitle()


def test_each_map_has_its_own_transition_label_and_delta(made):
    keys = {"penalty": 0.1, "sources": ["theory"], "data_draws": 1}
    sweep = {
        "sweep": {"features": ["cos_sin", "relu"]},
        "plot": {"x": "n_frequencies", "y": "delta", "panels": "features"},
    }
    result, plot = made(SMALL | keys | sweep)
    fourier, relu = drawn(result, plot).axes
    assert [(axes.get_xlabel(), marks(axes)) for axes in (fourier, relu)] == [
        ("frequencies N", [30]),
        ("features N", [60]),
    ]
    for axes, column in ((fourier, "delta_cos"), (relu, "delta")):
        values = line(axes, r"delta_cos theory $\delta_\mathrm{cos}$")[1]
        assert_allclose(values, result.curves[column].dropna())


@pytest.mark.parametrize(
    ("name", "x", "keys", "expected"),
    [
        ("linear", "n_frequencies", {"kernel_rank": 8}, [(8, "N = rank K")]),
        ("linear", "ratio", {"dimension": 8}, [(0.2, "N = rank K")]),
        ("linear", "ratio", {}, []),
        ("linear", "n_train", {"kernel_rank": [5, 8, 8]}, [(8, "n = p")]),
        ("tanh", "n_train", {"kernel_rank": [5, 20, 89]}, [(40, "N = n")]),
        ("tanh", "n_train", {"dimension": 8}, [(40, "N = n"), (8, "n = p")]),
        ("cos_sin", "n_train", {}, [(80, "2N = n")]),
        ("phase", "ratio", {}, [(1, "N = n")]),
    ],
)
def test_the_landmarks_of_a_map(name, x, keys, expected):
    n, N = ([5, 20, 90], 40) if x == "n_train" else (40, [5, 20, 90])
    rows = pd.DataFrame({"features": name, "n_train": n, "n_frequencies": N, **keys})
    assert landmarks(rows.eval("ratio = n_frequencies / n_train"), x) == expected


def test_penalties_that_only_serve_to_choose_the_best_get_no_panels(made):
    keys = {"n_frequencies": 30, "penalty": [1e-3, 0.01, 0.1, 1], "sources": ["theory"]}
    plot = {"x": "n_train", "lines": "features", "y": "test_mse", "best": "penalty"}
    sweep = {"n_train": [20, 50], "features": ["relu", "erf"]}
    result, plot = made(SMALL | keys | {"data_draws": 1, "sweep": sweep, "plot": plot})
    (axes,) = drawn(result, plot).axes
    least = rows_of(result.curves, "theory", features="erf").groupby("n_train")["test_mse"].min()
    assert_allclose(line(axes, "test_mse theory erf features"), [least.index, least])
    assert axes.figure.get_suptitle().endswith("at the best λ")


@pytest.mark.slow
def test_an_infinite_peak_leaves_its_panel_under_the_published_points(made):
    result, plot = made(CASES["belkin_double_descent"])
    rates, errors, norms = drawn(result, plot).axes
    assert [text.get_text() for text in errors.texts + norms.texts] == ["peak ∞"] * 2
    sizes, values = line(errors, "test_mse theory test")
    assert np.isnan(values[sizes == 50]).all() and np.nanmax(values) > 5 * errors.get_ylim()[1]
    assert values[abs(sizes - 50) > 10].max() < errors.get_ylim()[1]
    level = rows_of(result.curves, "kernel_limit")["test_error_rate"].iloc[-1]
    assert_allclose(line(rates, "test_error_rate kernel_limit test")[1], level)
    assert "kernel limit" in legend(rates.figure)

    high = 2 * errors.get_ylim()[1]
    published = pd.DataFrame(
        {"n_frequencies": [45, 50, 300], "value": [high, 1e6, 0.4], "quantity": "test_mse"}
    ).assign(source=["simulation", "simulation", "kernel_limit"], penalty=0)
    errors = drawn(result, plot, published).axes[1]
    points = {each.get_label(): each.get_xydata().tolist() for each in errors.lines}
    assert points["_published test_mse kernel_limit test"] == [[300, 0.4]]
    assert points["_published test_mse simulation test"][0] == [45, high]
    assert high < errors.get_ylim()[1] < 1e3


def test_published_points_fall_in_their_panel_and_take_their_lines_colour(made):
    keys = {"n_frequencies": [20, 40], "penalty": [0.01, 1], "data_draws": 1, "runs": 2}
    plot = {"x": "penalty", "y": "test_mse", "lines": "features"}
    result, plot = made(SMALL | keys | {"sweep": {"features": ["relu", "erf"]}, "plot": plot})
    published = pd.DataFrame(
        {"features": ["relu", "erf"], "quantity": ["test_mse", "train_mse"], "value": [0.3, 0.2]}
    ).assign(source="theory", ratio=0.66667, penalty=1)
    figure = drawn(result, plot, published, "$Doe$")
    assert [axes.get_title() for axes in figure.axes] == ["N = 40"] * 2
    assert r"\$Doe\$: theory" in legend(figure) and figure.get_suptitle().endswith("1 of 2 panels")
    for axes, point in zip(figure.axes, published.itertuples(), strict=True):
        name = f"{point.quantity} theory {point.features} features"
        assert_allclose(line(axes, f"published {name}"), [[1], [point.value]])
        ours, theirs = (to_rgb(each.get_color()) for each in axes.lines if name in each.get_label())
        assert_allclose(theirs, 0.6 * np.array(ours))


@pytest.mark.slow
def test_points_over_a_map_are_drawn_on_its_lines(made):
    point = {"source": "simulation", "quantity": "test_mse", "n_frequencies": 20, "penalty": 10}
    result, plot = made(CASES["map"])
    axes = drawn(result, plot, pd.DataFrame([point]).assign(value=0.9)).axes[0]
    assert_allclose(line(axes, "published test_mse simulation"), [[point[plot.x]], [0.9]])


@pytest.mark.slow
def test_with_one_run_for_each_draw_the_bars_leave_out_what_the_theory_shares(made):
    keys = {"n_frequencies": [100, 300], "penalty": 1, "runs": 8, "data_draws": 8}
    result, plot = made(SMALL | keys | {"plot": {"y": "test_mse"}})
    fits, theory = (
        table.pivot(index="data_draw", columns="n_frequencies", values="test_mse")
        for table in (result.tables["runs"], rows_of(result.tables["draws"], "theory"))
    )
    bars = markers(drawn(result, plot).axes[0], "test_mse simulation")[2]
    assert_allclose(bars, 2 * (fits - theory).sem())
    assert (bars < 2 * fits.sem()).all()
    at_best = replace(result, tables=result.tables | {"best": result.curves})
    axes = drawn(at_best, replace(plot, best="penalty")).axes[0]
    assert_allclose(markers(axes, "test_mse simulation")[2], bars)


@pytest.mark.slow
def test_a_swept_name_that_a_spreadsheet_would_run_is_shown_as_typed(tmp_path):
    values = np.random.default_rng(0).normal(size=(60, 12))
    pd.DataFrame(values, columns=[*"abcdefghij", "=1+1", "y"]).to_csv(
        tmp_path / "a.csv", index=False
    )
    keys = {"dataset": "a.csv", "n_train": 30, "n_frequencies": [5, 9], "penalty": 1, "runs": 3}
    with chdir(tmp_path):
        experiment = define(
            keys | {"sweep": {"target": ["=1+1", "y"]}, "plot": {"lines": "target"}}
        )
    result = build(experiment, tmp_path)
    assert "target = =1+1" in legend(drawn(result, experiment.plot))
    panels = drawn(result, replace(experiment.plot, lines=None, panels=("target",))).axes
    assert panels[0].get_title() == "target = =1+1"


def assert_map_shows(axes, rows, x, name):
    """Each inner point of the grid must lie in the band of colour that holds its value."""
    (filled,) = [each for each in axes.collections if isinstance(each, ContourSet)]
    edges = [-np.inf] * (filled.extend in ("min", "both")) + [*filled.levels, np.inf]
    rows = rows[(rows[x] > 0) & (rows["penalty"] > 0)]
    for column in (x, "penalty"):
        rows = rows[rows[column].between(rows[column].min(), rows[column].max(), "neither")]
    points = rows[[x, "penalty"]].to_numpy()
    # A band is made of outlines and holes, so a point is in it if it is in an odd number of them.
    inside = [
        sum((mpl.path.Path(ring).contains_points(points) for ring in rings), np.zeros(len(points)))
        % 2
        for rings in filled.allsegs
    ]
    expected = np.searchsorted(edges, rows[name]) - 1
    assert len(set(expected)) > 5 and (np.argmax(inside, axis=0) == expected).mean() > 0.98


def test_a_map_shows_each_source_on_one_scale(made):
    result, plot = made(CASES["map"])
    figure = drawn(result, plot)
    for axes, source in zip(figure.axes, ("theory", "simulation", "kernel_limit"), strict=False):
        assert axes.get_title() == source.replace("_", " ")
        assert_map_shows(axes, rows_of(result.curves, source), "n_frequencies", "test_mse")
        assert_allclose(axes.collections[0].levels, figure.axes[0].collections[0].levels)
    assert [axes.get_ylabel() for axes in figure.axes[-2:]] == ["test MSE", "train MSE"]


@pytest.mark.parametrize("case", ["map", "zeros"])
@pytest.mark.slow
def test_the_scale_of_the_target_does_not_matter(made, case):
    result, plot = made(CASES[case])
    tiny = result.curves.copy()
    tiny[tiny.filter(regex="^(train|test)_(mse|bias|variance)").columns] *= 1e-16
    usual, scaled = drawn(result, plot), drawn(replace(result, tables={"curves": tiny}), plot)
    # The last axes is a colour bar or a panel of the train MSE.
    assert scaled.axes[-1].get_yscale() == usual.axes[-1].get_yscale() != "linear"
    assert_allclose(scaled.axes[-1].get_ylim(), 1e-16 * np.array(usual.axes[-1].get_ylim()))


@pytest.mark.slow
def test_fits_at_the_smaller_sizes_are_held_against_the_map(made):
    result, plot = made(CASES["full_mnist"])
    beside = drawn(result, plot).axes[2]
    fits = rows_of(result.curves, "simulation").set_index(["ratio", "penalty"])["test_mse"]
    theory = rows_of(result.curves, "theory").set_index(["ratio", "penalty"])["test_mse"][
        fits.index
    ]
    assert_allclose(beside.lines[0].get_data(), [theory, fits])
    gap, last = (theory / fits - 1).abs().median(), fits.index[-1][0]
    assert beside.get_title() == f"N/n ≤ {last:g} only:\nmedian gap {gap:.1%}"
    assert beside.get_ylabel() == "real fits, mean of 3 runs"
    assert_allclose(line(beside.figure.axes[0], "reach")[0], last)
    assert f"real fits end at N = {100 * last:.0f}" in legend(beside.figure)


@pytest.mark.slow
def test_the_phase_diagram_shows_the_theory_and_its_best_penalty(made):
    result, plot = made(CASES["phase_diagram"])
    left, right, *bars = drawn(result, plot).axes
    assert_map_shows(left, result.curves, "ratio", "test_mse")
    assert_map_shows(right, result.curves, "ratio", "det_omega_inv")
    assert [bar.get_ylabel() for bar in bars] == ["test MSE", "det Ω⁻¹"]
    best, ends, transition, _ = left.lines
    assert transition.get_xydata().tolist() == [[0.5, 0], [0.5, 1]]
    plane = result.curves.pivot(index="ratio", columns="penalty", values="test_mse")
    known = np.isfinite(best.get_ydata())
    assert known.sum() > 50
    least = plane.idxmin(axis=1)
    assert_allclose(ends.get_xdata(), least.index[least.isin(plane.columns[[0, -1]])])
    assert_allclose(best.get_ydata()[known], plane.idxmin(axis=1)[known], rtol=0.11)


def test_the_phase_transition_shows_each_penalty_and_the_peaks(made):
    result, plot = made(CASES["phase_transition"])
    *sweeps, growth = drawn(result, plot).axes
    rows = rows_of(result.curves, "theory", penalty=1e-3)
    for axes, name in zip(sweeps, ("penalty_delta_cos", "det_omega_inv", "test_mse"), strict=True):
        (found,) = [each for each in axes.lines if each.get_label() == "λ = 10⁻³"]
        assert_allclose(found.get_xydata(), rows[["ratio", name]])
    peaks = result.curves.query("ratio == 0.5 and penalty > 0")
    assert_allclose(
        growth.collections[0].get_offsets().T, [1 / peaks["penalty"], peaks["test_mse"]]
    )


@pytest.mark.slow
def test_a_title_and_a_size_are_taken_as_given(made):
    result, plot = made(SMALL)
    figure = drawn(result, replace(plot, title="$5 or $^6", size=(5, 6)))
    assert figure.get_suptitle() == r"\$5 or \$^6" and figure.get_size_inches().tolist() == [5, 6]
    assert not drawn(result, replace(plot, title="")).texts


@pytest.mark.slow
def test_only_a_matplotlibrc_in_the_working_folder_changes_a_figure(made, tmp_path, monkeypatch):
    result, plot = made(SMALL | {"penalty": 0.1, "plot": {"y": "test_mse"}})
    monkeypatch.chdir(tmp_path)

    def saved():
        save_figure(result.tables, result.members, plot, ["figure.pdf"])
        return (tmp_path / "figure.pdf").read_bytes()

    usual = saved()
    with mpl.rc_context({"font.family": "monospace", "axes.facecolor": "red"}):
        assert saved() == usual
    (tmp_path / "matplotlibrc").write_text(
        "backend: pdf\nfont.family: serif\nfont.size: 12\naxes.grid: False\nfigure.figsize: 4, 3\n"
        "axes.prop_cycle: cycler(color=['navy', 'crimson'])\n"
    )
    assert b"DejaVuSerif" in saved() and b"DejaVuSerif" not in usual
    figure = drawn(result, plot)
    (axes,) = figure.axes
    assert figure.get_size_inches().tolist() == [4, 3] and axes.xaxis.label.get_size() == 12
    assert not axes.get_xgridlines()[0].get_visible()
    assert mpl.colors.same_color(axes.containers[0][0].get_color(), "navy")
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\n")
    with pytest.warns(UserWarning, match="text.usetex is ignored"):
        assert saved() == usual
    (tmp_path / "matplotlibrc").write_text("font.family: serif\nfont.serif: cmr10\n")
    with pytest.warns(UserWarning, match="would falsify the numbers"):
        assert b"STIXGeneral" in saved()


@pytest.mark.slow
def test_letters_that_the_font_lacks_are_warned_of(made, tmp_path):
    result, plot = made(SMALL | {"penalty": 0.1, "plot": {"y": "test_mse"}})
    with pytest.warns(UserWarning, match="Glyph .* missing from"):
        save_figure(result.tables, result.members, replace(plot, title="价"), [tmp_path / "a.pdf"])
