from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from experiments import build, define
from rffcurves.config.load import load_config
from rffcurves.plots.figure import draw_figure
from rffcurves.plots.style import print_style
from runner import SMALL

CONFIG = load_config({})
SMALLER = {
    "curves": {"n_train": 40, "runs": 9},
    "marchenko_pastur": {"dimension": 20, "n_train": 200},
    "resolvent": {"dimension": 20, "n_train": [200, 40], "runs": 3},
    "kernel_convergence": {"n_train": [16, 32], "runs": 4},
}
WIDE = {
    "n_frequencies": {"linear": [0, 140], "points": 15},
    "penalty": {"log10": [-4, 1], "points": 14},
}
CASES = {
    **{n: {"extends": n} | SMALLER[CONFIG.experiments[n].kind] for n in CONFIG.build},
    "one_point": SMALL | {"n_frequencies": 20, "penalty": 0, "runs": 1, "data_draws": 1},
    "zeros": SMALL | {"n_frequencies": [0, 10, 30, 300], "penalty": [0, 1]},
    "map": SMALL | WIDE,
    "many_panels": SMALL | WIDE | {"plot": {"x": "penalty"}},
    "laplacian": SMALL | {"kernel": "laplacian", "gamma": 0.05, "features": "phase"},
}


def drawn(definition, folder):
    experiment = define(definition)
    result = build(experiment, folder)
    with print_style():
        figure = draw_figure(result.curves, result.settings, experiment.plot)
        FigureCanvasAgg(figure).draw()
    return figure, result.curves


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CASES)
def test_nothing_is_clipped_or_overlaps(name, tmp_path):
    figure, _ = drawn(CASES[name], tmp_path)
    (legend,) = figure.legends
    assert any(axes.get_xlabel() for axes in figure.axes) and figure.axes[0].get_ylabel()
    with print_style():
        boxes = [part.get_tightbbox().padded(-1) for part in (*figure.axes, legend, *figure.texts)]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_a_panel_shows_its_rows_of_the_table(tmp_path):
    figure, curves = drawn(SMALL | {"plot": {"x": "penalty", "y": "test_mse"}}, tmp_path)
    axes, rows = figure.axes[1], curves[curves["n_frequencies"] == 30].set_index("source")
    assert axes.get_title() == "N = 30"
    lines = {line.get_label(): line.get_ydata() for line in axes.lines}
    np.testing.assert_allclose(lines["theory"], rows.loc["theory", "test_mse"])
    np.testing.assert_allclose(lines["kernel limit"], rows.loc["kernel_limit", "test_mse"])
    bars = np.array(axes.containers[0][2][0].get_segments())[:, :, 1]
    np.testing.assert_allclose(bars.mean(axis=1), rows.loc["simulation", "test_mse"])
    np.testing.assert_allclose(np.ptp(bars, axis=1), 4 * rows.loc["simulation", "test_mse_sem"])
