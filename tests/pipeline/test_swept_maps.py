"""`features` in a config."""

import numpy as np
import pandas as pd
import pytest

from rffcurves import InputError, load_images, theory_curves
from rffcurves.config.load import load_config
from runner import SMALL, configure, snakemake

FEATURES = ["cos_sin", "relu", "tanh"]


@pytest.mark.slow
def test_fourier_features_and_activations_share_one_table(tmp_path):
    swept = {"sweep": {"features": FEATURES}, "data_draws": 1, "dense": "n_frequencies"}
    plot = {"x": "n_frequencies", "lines": "features", "panels": "penalty", "best": "penalty"}
    snakemake(configure(tmp_path, {"maps": SMALL | swept | {"plot": plot}}))
    table = pd.read_csv(tmp_path / "results/maps/curves.csv")
    assert len(table) == 3 * 3 * 9 and table["test_mse"].notna().all()
    data = load_images("mnist", classes=[3, 7], n_train=60, n_test=40)
    for features in FEATURES:
        rows = table[(table["features"] == features) & (table["source"] == "theory")]
        grid = {"n_frequencies": [10, 30, 90], "penalty": [1e-7, 0.01, 1]}
        alone = theory_curves(*data, **grid, features=features)
        np.testing.assert_allclose(rows[list(alone)], alone, 1e-5, 1e-12)
        assert rows["delta" if features == "cos_sin" else "delta_cos"].isna().all()


def test_an_activation_takes_no_named_kernel():
    mine = SMALL | {"features": "relu", "kernel": "cauchy"}
    with pytest.raises(InputError, match="is for Fourier features"):
        load_config({"build": ["mine"], "experiments": {"mine": mine}})
