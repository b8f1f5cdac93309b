"""A setup is all that decides an experiment's numbers: its data, model, grid and sizes.

Each annotated field is a key of the config (see keys.py). A *part* is a dataclass inside a setup,
such as `model`. The config does not nest: it writes a part's keys beside the setup's own.

The *pool* is all the rows that an experiment may use. A *data draw* is one training set and one
test set from the pool. A *run* is one simulated fit on a data draw, with frequencies of its own.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar

from rffcurves.core.catalogue import DATASETS, EXTRACTS
from rffcurves.core.grid import RATIO, Axis, Grid
from rffcurves.core.keys import Key, own_keys, walk
from rffcurves.core.locations import user_path
from rffcurves.core.maps import MAPS
from rffcurves.core.model import Gamma, Model, Solver
from rffcurves.core.quantities import SIMULATION, SOURCES
from rffcurves.core.reading import Reading
from rffcurves.core.values import Between, Choice, ListOf, Whole, WordOr, axis, positive, text

SPLITS = Choice(("train", "test"))
SIZES = ListOf(Whole(2), most=1000)

# These keys are declared here because several dataclasses have them.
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
Runs = Annotated[int, Key(Whole(2), "Simulated runs.")]
Sizes = Annotated[tuple[int, ...], Key(SIZES, "One n, or a list of them.")]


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
        Key(
            WordOr("all", Whole()),
            "How many images of each class to draw from, or `all`. If the default is too few for "
            "`n_train` and `n_test`, all are used.",
        ),
    ] = 2048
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


@dataclass(frozen=True, kw_only=True)
class Curves:
    """The usual kind of experiment: training and test errors at each point of a grid."""

    kind: ClassVar[str] = "curves"
    data: Data
    n_train: Annotated[
        int, Key(Whole(2), "n, the number of training rows.", "training rows n", "n")
    ]
    n_test: Annotated[
        int, Key(Whole(), "The number of test rows. By default it is `n_train`.", "test rows")
    ] = 0
    test_scaling: Annotated[
        str,
        Key(
            Choice(("training", "own")),
            "`own` centres and scales the drawn test rows by their own mean and norm.",
        ),
    ] = "training"
    grid: Grid
    model: Model
    solver: Solver
    sources: Annotated[
        tuple[str, ...],
        Key(ListOf(Choice(SOURCES)), "Any of `theory`, `simulation` and `kernel_limit`."),
    ] = SOURCES
    runs: Annotated[int, Key(Whole(), "Simulated runs in all: a multiple of `data_draws`.")] = 30
    data_draws: Annotated[
        int,
        Key(
            Whole(1, 1000),
            "How many training and test sets to average over. All sources use the same ones.",
        ),
    ] = 3
    simulate_up_to: Annotated[
        int | None,
        Key(Whole(1, inf), "The largest N to simulate. The predictions go on beyond it."),
    ] = None
    dense: Annotated[
        str | None,
        Key(
            Choice(("n_frequencies", "ratio", "penalty")),
            "`n_frequencies`, `ratio` or `penalty`: the predictions are also made at 120 to 150 "
            "more values of this axis, for `dense.csv` and smooth lines in the figure. Values of N "
            "are densest at the transition.",
        ),
    ] = None
    seed: int = 0
    test_start: int | None = None
    """In a sweep of `n_train`, its largest value. A draw skips that many rows before it takes the
    test rows, so every size is tested on the same ones."""

    @property
    def rows_needed(self) -> tuple[int, int]:
        """How many training and test rows a data draw takes from the pool."""
        return self.n_train, 0 if self.grid.noise_variance else self.n_test

    @cached_property
    def predicted_grid(self) -> Grid:
        """The grid of the theory and the kernel limit."""
        if self.dense == "penalty":
            return self.grid.with_dense_penalties()
        return (
            self.grid.with_dense_sizes(self.n_train / self.model.per_frequency)
            if self.dense
            else self.grid
        )

    @property
    def simulated_grid(self) -> Grid:
        sizes = tuple(N for N in self.grid.n_frequencies if (self.simulate_up_to or inf) >= N)
        return replace(self.grid, n_frequencies=sizes)

    @property
    def predictions(self) -> tuple[str, ...]:
        return tuple(source for source in self.sources if source != SIMULATION)

    @property
    def can_split_variance(self) -> bool:
        """Whether there are enough runs to split the test error into bias and variance.

        The variance takes two runs of each data draw, and its standard error takes a third.
        """
        return SIMULATION in self.sources and self.runs >= 3 * self.data_draws


@dataclass(frozen=True, kw_only=True)
class MarchenkoPastur:
    """The eigenvalues of XᵀX/n for Gaussian X, beside their limit, the Marchenko–Pastur law."""

    kind: ClassVar[str] = "marchenko_pastur"
    dimension: Dimension
    n_train: Sizes
    bins: Annotated[int, Key(Whole(), "The bars of the histogram.")] = 40
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Resolvent:
    """aᵀ(XᵀX/n + λI)⁻¹a for Gaussian X and a unit vector a, beside its limit for large sizes."""

    kind: ClassVar[str] = "resolvent"
    dimension: Dimension
    n_train: Sizes
    penalty: Annotated[Axis, Key(axis, "An axis of λ > 0.")]
    runs: Runs = 50
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class KernelConvergence:
    """How the features' Gram matrix G behaves as n and N grow together.

    G is compared with the kernel matrix, and (G + λI)⁻¹ with what the theory predicts for it.
    """

    kind: ClassVar[str] = "kernel_convergence"
    data: Data
    n_train: Sizes
    ratio: Annotated[Axis, Key(RATIO.read, "One value of N/n.")]
    penalty: Annotated[Axis, Key(axis, "One λ > 0.")]
    runs: Runs = 30
    gamma: Annotated[Gamma, own_keys(Model)["gamma"].key] = Model.gamma
    seed: int = 0

    @property
    def rows_needed(self) -> tuple[int, int]:
        return max(self.n_train), 0


@dataclass(frozen=True, kw_only=True)
class GramSpectrum:
    """The eigenvalues of the features' Gram matrix ΣΣᵀ/n, beside their predicted density."""

    kind: ClassVar[str] = "gram_spectrum"
    EDGE_SIZES: ClassVar = (0.2, 0.35, 0.5, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2, 3, 4)
    """The least eigenvalue is also measured at these multiples of the transition's N."""
    data: Data
    model: Model
    n_train: Annotated[tuple[int, ...], Key(SIZES, "One n.")]
    n_frequencies: Annotated[Axis, Key(axis, "The N that get a histogram, or else give `ratio`.")]
    runs: Annotated[int, Key(Whole(), "Simulated runs.")] = 5
    bins: Annotated[int, Key(Whole(), "The bars of the histogram.")] = 40
    seed: int = 0

    @property
    def rows_needed(self) -> tuple[int, int]:
        return max(self.n_train), 0


Study = MarchenkoPastur | Resolvent | KernelConvergence | GramSpectrum
WithData = Curves | KernelConvergence | GramSpectrum
Setup = Curves | Study
KINDS: dict[str, type[Setup]] = {
    holder.kind: holder
    for holder in (Curves, MarchenkoPastur, Resolvent, KernelConvergence, GramSpectrum)
}
PARTS: dict[str, type] = {"grid": Grid, "model": Model, "solver": Solver, "reading": Reading}
Holder = TypeVar("Holder")


def data_of(setup: Setup) -> Images | File | None:
    """Return the stored data that the rows come from, or None if they are generated."""
    if isinstance(setup, WithData) and not isinstance(setup.data, Gaussian):
        return setup.data
    return None


def data_type(settings: Mapping[str, Any]) -> type[Data]:
    if "target" in settings:
        return File
    return Gaussian if settings["dataset"] == Gaussian.name else Images


def settings_of(setup: Setup | Data) -> dict[str, Any]:
    """Write a setup as the flat keys of a config, ready for JSON, without those that are unset."""
    found = {name: value for name, value, _ in walk(setup)}
    found |= {name: getattr(setup, name, None) for name in ("kind", "seed", "test_start")}
    found["rough"] = (isinstance(setup, Curves) and setup.solver.rough) or None
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in sorted(found.items())
        if value is not None and value != ()
    }


def setup_from(settings: Mapping[str, Any]) -> Setup:
    """Undo `settings_of`, for the settings of any release. Nothing is checked."""
    return assemble(KINDS[settings["kind"]], settings)


def record_of(members: Sequence[tuple[Setup, Mapping[str, Any]]]) -> dict[str, Any]:
    """Describe setups for provenance.json: the settings that they share, then each one's own."""
    each = [settings_of(setup) for setup, _ in members]
    shared = {k: v for k, v in each[0].items() if all(other.get(k) == v for other in each)}
    own = [
        {"swept": dict(swept), "settings": {k: v for k, v in settings.items() if k not in shared}}
        for (_, swept), settings in zip(members, each, strict=True)
    ]
    return {"settings": shared} | ({"members": own} if members[0][1] else {})


def members_from(record: Mapping[str, Any]) -> list[tuple[Setup, Mapping[str, Any]]]:
    """Undo `record_of`."""
    own = record.get("members", [{"swept": {}, "settings": {}}])
    return [(setup_from(record["settings"] | each["settings"]), each["swept"]) for each in own]


def assemble(holder: type[Holder], settings: Mapping[str, Any]) -> Holder:
    """Make a dataclass, and its parts, from flat keys."""
    given: dict[str, Any] = {}
    for name in (each.name for each in fields(holder)):  # type: ignore[arg-type]
        if name == "data":
            given[name] = assemble(data_type(settings), settings)
        elif name in PARTS:
            given[name] = assemble(PARTS[name], settings)
        elif name in settings:
            value = settings[name]
            given[name] = tuple(value) if isinstance(value, list) else value
    return holder(**given)


def digest(*parts: object) -> str:
    """Return a short hash of values that JSON can write."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def identity(*setups: Setup) -> str:
    """Return a hash by which the docs know whether their stored findings are of these settings.

    It leaves out keys that have their default, so that adding a new key changes no identity. It
    also leaves out the seed, because a run with any seed replicates the paper.
    """
    changed = [
        {name: value for name, value, declared in walk(setup) if value != declared.default}
        for setup in setups
    ]
    return digest([setup.kind for setup in setups], changed)
