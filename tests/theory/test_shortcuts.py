"""The fast ways to make features equal the obvious ones."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rffcurves.base.linalg import row_products
from rffcurves.maps.fourier import cosines_and_sines


@given(exponent=st.integers(-12, 30), columns=st.sampled_from([0, 1, 37, 9000]))
def test_the_table_gives_numpys_cosines_and_sines(exponent, columns):
    angles = np.random.default_rng(0).normal(size=(3, columns)) * 10.0**exponent
    found, rounding = cosines_and_sines(angles), 1e-15 * np.minimum(np.abs(angles), 1e3)
    assert np.all(np.abs(found[:, 0::2] - np.cos(angles)) <= rounding + 5e-16)
    assert np.all(np.abs(found[:, 1::2] - np.sin(angles)) <= rounding)


@given(constant=st.lists(st.booleans(), min_size=1, max_size=20))
def test_constant_columns_may_be_left_out_of_a_product(constant):
    X, W = np.random.default_rng(0).normal(size=(2, 300, len(constant)))
    X = np.where(constant, X[7], X)
    np.testing.assert_allclose(row_products(X, W), X @ W.T, 0, 1e-13)
