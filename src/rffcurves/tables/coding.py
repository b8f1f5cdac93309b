"""Code a frame of numbers and categories, with gaps, as a matrix of numbers.

The computing jobs use this. It imports nothing of the reader, so that an edit there reruns none.
"""

from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from sklearn.compose import ColumnTransformer

MOST_CATEGORIES = 50
"""A text column gives at most this many 0/1 columns. Its rarest values share the last one."""


def preprocessor(frame: pd.DataFrame) -> "ColumnTransformer":
    """Return the unfitted transformer that fills in missing numbers and one-hot codes text.

    A missing number becomes its column's median, and missing text is a category of its own. A
    category that the training rows lack counts as a rare one. Nothing is scaled.

    Parameters
    ----------
    frame : DataFrame of shape (rows, columns)
        Only the names and types of its columns matter, as in `Table.frame`.

    Returns
    -------
    ColumnTransformer
        Its output is dense: first the numeric columns, in their order, and then the 0/1 columns.

    Examples
    --------
    >>> frame = pd.DataFrame({"town": ["Oslo", "Rome", "Oslo"], "area": [40, None, 60]})
    >>> preprocessor(frame).fit_transform(frame).tolist()
    [[40.0, 1.0, 0.0], [50.0, 0.0, 1.0], [60.0, 1.0, 0.0]]
    """
    # scikit-learn takes a second to import, which a table of plain numbers need not wait for.
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import OneHotEncoder

    numbers = list(frame.select_dtypes("number"))
    text = list(frame.select_dtypes(exclude="number"))
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    encoder = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=MOST_CATEGORIES, sparse_output=False
    )
    return ColumnTransformer(
        [("numbers", imputer, numbers), ("text", encoder, text)], verbose_feature_names_out=False
    )
