"""Where an experiment's rows come from: an image set, a user's file, or a normal law."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from rffcurves.base.files import user_path
from rffcurves.base.keys import Between, Choice, Key, ListOf, Whole, WordOr, positive, text
from rffcurves.datasets.catalogue import DATASETS, EXTRACTS
from rffcurves.maps.model import MAPS
from rffcurves.tables.options import Reading

SPLITS = Choice(("train", "test"))
DatasetName = Annotated[
    str,
    Key(text, "`mnist`, `fashion-mnist`, `kannada-mnist`, `gaussian`, or a file's path.", "data"),
]
TestDataset = Annotated[
    str | None,
    Key(
        text,
        "Another file or image set to take the test rows from. They are prepared with the "
        "training pool's mean and scale.",
        "test data",
    ),
]
SquaredNorm = Annotated[
    float, Key(positive, "The mean ‖x‖² of the rows after scaling.", "mean ‖x‖²", "mean ‖x‖²")
]
Dimension = Annotated[int, Key(Whole(), "p, the number of columns.", "columns p", "p")]


class Portion(NamedTuple):
    """The first `size` images of each class in one split of an image set. None takes them all."""

    dataset: str
    split: str
    size: int | None


@dataclass(frozen=True, kw_only=True)
class Images:
    """Data from one of the image sets in the catalogue."""

    dataset: DatasetName
    classes: Annotated[
        tuple[int, ...],
        Key(
            WordOr("all", ListOf(Whole(0, 9), 2, 10, distinct=True)),
            "Two or more classes from 0 to 9, or `all`. Two are labelled −1 and +1, in the order "
            "given. More are one-hot.",
        ),
    ]
    pool_size: Annotated[
        int | Literal["all"],
        Key(WordOr("all", Whole()), "How many images of each class to draw from, or `all`."),
    ] = "all"
    split: Annotated[str, Key(SPLITS, "The image set's `train` or `test` files.")] = "train"
    test_split: Annotated[
        str | None,
        Key(SPLITS, "`test` takes the test rows from the test files, and not from `split`."),
    ] = None
    test_dataset: TestDataset = None
    test_pool_size: Annotated[
        int | None,
        Key(
            Whole(),
            "With `test_split` or `test_dataset`, how many images of each class to test on.",
        ),
    ] = None
    squared_norm: SquaredNorm = 1
    divide_by: Annotated[
        float | None,
        Key(positive, "Divide the centred pixels by this, in place of `squared_norm`."),
    ] = None

    @property
    def portions(self) -> tuple[Portion, ...]:
        """The training images, and then any test images that stand apart from them."""
        train = Portion(
            self.dataset, self.split, None if self.pool_size == "all" else self.pool_size
        )
        where = self.test_dataset or self.dataset, self.test_split or self.split
        return (train,) if where == train[:2] else (train, Portion(*where, self.test_pool_size))

    def counts(self, portion: Portion) -> list[int]:
        """How many images of each class the pool takes from a portion."""
        counts = DATASETS[portion.dataset].splits[portion.split].class_counts
        return [min(counts[at], portion.size or counts[at]) for at in self.classes]

    def source(self, portion: Portion, has_data_dir: bool) -> str:
        """Say where a portion comes from: data_dir, else the extract, else a download."""
        if has_data_dir:
            return "data_dir"
        extract = EXTRACTS.get(portion[:2])
        return "extract" if extract and set(self.classes) <= set(extract.classes) else "download"


@dataclass(frozen=True, kw_only=True)
class File:
    """Data from the user's own file."""

    dataset: DatasetName
    target: Annotated[str, Key(text, "The column to predict.")]
    reading: Reading = field(default_factory=Reading)
    test_dataset: TestDataset = None
    preprocess: Annotated[
        str,
        Key(
            Choice(("standard", "none")),
            "`standard` codes text, fills gaps, standardises the columns and centres the target. "
            "`none` uses the file's numbers as they are.",
        ),
    ] = "standard"
    squared_norm: SquaredNorm = 1

    @property
    def path(self) -> Path:
        return user_path(self.dataset)

    @property
    def paths(self) -> list[Path]:
        """The training file, and then any test file."""
        return [user_path(name) for name in (self.dataset, self.test_dataset) if name]


@dataclass(frozen=True, kw_only=True)
class Gaussian:
    """Rows of independent normal columns. Every data draw has new rows, and a new teacher."""

    name: ClassVar[str] = "gaussian"
    dataset: DatasetName
    dimension: Dimension
    decay: Annotated[
        float,
        Key(Between(0, 20), "The variance of column k falls like k^(−`decay`).", "decay", "decay"),
    ] = 0
    teacher: Annotated[
        str | None,
        Key(
            Choice(tuple(name for name, each in MAPS.items() if each.parts == 1)),
            "The target is this activation of a random projection of unit variance. By default it "
            "is `linear`. `sign` gives two classes.",
        ),
    ] = None
    teacher_decay: Annotated[
        float | None,
        Key(
            Between(0, 20),
            "Column k's share of the variance of the teacher's projection falls like "
            "k^(−`teacher_decay`). By default its direction is random.",
            "teacher decay",
        ),
    ] = None
    separation: Annotated[
        float | None,
        Key(
            Between(0, 1e6),
            "In place of `teacher`: two classes, whose means are this far apart, in a random "
            "direction. `squared_norm` is then that of the rows around their class's mean.",
        ),
    ] = None
    squared_norm: SquaredNorm = 1

    @property
    def has_classes(self) -> bool:
        return self.teacher in (None, "sign")


Data = Images | File | Gaussian


def data_type(settings: Mapping[str, Any]) -> type[Data]:
    if "target" in settings:
        return File
    return Gaussian if settings["dataset"] == Gaussian.name else Images
