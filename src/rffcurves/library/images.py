"""`load_images`: the rows that an experiment would train and test on, for a notebook."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rffcurves.base.arrays import Array
from rffcurves.base.errors import InputError, suggest
from rffcurves.base.keys import SEED, checked
from rffcurves.config.checks import complete_setup, dataset_name
from rffcurves.config.definitions import READERS, Mistakes, read_keys, without_nulls
from rffcurves.datasets.catalogue import DATASETS
from rffcurves.datasets.images import read_images
from rffcurves.datasets.pools import image_pool
from rffcurves.datasets.sources import Images
from rffcurves.experiments.draws import draw_samples
from rffcurves.experiments.setups import Curves
from rffcurves.library import arguments


def load_images(
    dataset: str,
    *,
    classes: Sequence[int] | str,
    n_train: int,
    n_test: int | None = None,
    pool_size: int | str | None = None,
    split: str | None = None,
    test_split: str | None = None,
    test_dataset: str | None = None,
    test_pool_size: int | None = None,
    test_scaling: str | None = None,
    squared_norm: float | None = None,
    divide_by: float | None = None,
    label_noise: float | None = None,
    seed: int = Curves.seed,
    data_dir: str | os.PathLike[str] | None = None,
) -> tuple[Array, Array, Array, Array]:
    """Return training and test images as rows of centred, scaled pixels, with their targets.

    The arguments are config keys too, and the rows are those of the first data draw of an
    experiment with the same values.

    The images come from `data_dir` if it is given, else from the package if it has them, else from
    a download, which is kept in `resources/` under the working folder.

    Parameters
    ----------
    dataset : {"mnist", "fashion-mnist", "kannada-mnist"}
        The set of images.
    classes : sequence of int, or "all"
        Two classes are labelled −1 and +1, in the order given. More are one-hot.
    n_train, n_test : int
        The numbers of rows. `n_test` is `n_train` unless it is given.
    pool_size : int or "all", optional
        How many images of each class to draw from. By default all.
    split, test_split : {"train", "test"}, optional
        The files that the training rows and the test rows come from. By default both are "train".
    test_dataset : str, optional
        Another image set for the test rows, which get the training pool's mean and scale.
    test_pool_size : int, optional
        How many images of each class the test rows are drawn from, if they stand apart.
    test_scaling : {"training", "own"}, optional
        "own" centres and scales the test rows by their own mean and norm.
    squared_norm, divide_by : float, optional
        After centring, the images are scaled so that the mean of ‖x‖² is `squared_norm`, which is
        1 by default. Give `divide_by` instead to divide them by a fixed number, such as 255.
    label_noise : float, optional
        The share of training labels that are replaced by another class.
    seed : int
        Fixes which images are drawn.
    data_dir : path, optional
        A folder with your own copy of the image sets.

    Returns
    -------
    X : ndarray of shape (n_train, 784)
        The training images.
    y : ndarray of shape (n_train,), or (n_train, classes) for more than two classes
        Their targets.
    X_test, y_test : ndarray
        The same for the test rows.

    Examples
    --------
    >>> X, y, X_test, y_test = load_images("mnist", classes=[3, 7], n_train=100, n_test=40)
    >>> X.shape, y_test.shape, sorted(set(y.tolist()))
    ((100, 784), (40,), [-1.0, 1.0])
    """
    given = {name: value for name, value in locals().items() if name in READERS}
    if dataset_name(str(dataset)) is None:
        raise InputError(f"dataset: {dataset!r} is unknown. {suggest(dataset, DATASETS)}")
    if label_noise is not None:
        given["label_noise"] = arguments.scalar("label_noise", label_noise)
    written = {name: np.asarray(value, dtype=object).tolist() for name, value in given.items()}
    mistakes = Mistakes()
    keys = without_nulls(read_keys(written, READERS, "", mistakes))
    mistakes.raise_any()
    # An experiment must have a grid, though its rows do not depend on it.
    any_grid = {"n_frequencies": (1,), "penalty": (1,)}
    setup = complete_setup(keys | any_grid, checked("seed", seed, SEED))
    assert isinstance(setup, Curves) and isinstance(setup.data, Images)

    data, folder = setup.data, None if data_dir is None else Path(data_dir)
    splits = [
        read_images(*each[:2], data.source(each, folder is not None), data_dir=folder)
        for each in data.portions
    ]
    samples = draw_samples(setup, setup.grid, image_pool(data, splits), 0)
    assert samples.test
    y, y_test = (
        each.values if each.outputs > 1 else each.values[:, 0]
        for each in (samples.targets[0], samples.test.targets)
    )
    return samples.X, y, samples.test.X, y_test
