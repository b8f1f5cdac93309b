"""A setup is all that decides an experiment's numbers: its data, model, grid and sizes.

Each annotated field is a key of the config (see base/keys.py). A *part* is a dataclass inside a
setup, such as `model`. The config does not nest: it writes a part's keys beside the setup's own.

The *pool* is all the rows that an experiment may use. A *data draw* is one training set and one
test set from the pool. A *run* is one simulated fit on a data draw, with frequencies of its own.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from math import inf
from typing import Annotated, Any, ClassVar, TypeVar

from rffcurves.base.grid import (
    FORECAST,
    KERNEL_LIMIT,
    ON_GIVEN_ROWS,
    RATIO,
    RIDGES,
    SIMULATION,
    SOURCES,
    THEORY,
    Axis,
    Grid,
    denser,
)
from rffcurves.base.keys import PILOT_ROWS, Choice, Key, ListOf, Whole, axis, own_keys
from rffcurves.datasets.sources import Data, Dimension, File, Gaussian, Images, data_type
from rffcurves.maps.model import Gamma, Model, Solver
from rffcurves.tables.options import Reading

MOST_DRAWS = 1000
SIZES = ListOf(Whole(2), most=1000)

Holder = TypeVar("Holder")
Runs = Annotated[int, Key(Whole(2), "Simulated runs.")]
Sizes = Annotated[tuple[int, ...], Key(SIZES, "One n, or a list of them.")]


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
        Key(
            ListOf(Choice(SOURCES)),
            "Any of `theory`, `simulation`, `kernel_limit` and [`forecast`](forecast.md).",
        ),
    ] = ON_GIVEN_ROWS
    runs: Annotated[int, Key(Whole(), "Simulated runs in all: a multiple of `data_draws`.")] = 30
    data_draws: Annotated[
        int,
        Key(
            Whole(1, MOST_DRAWS),
            "How many training and test sets to average over. All sources use the same ones. With "
            "`published` the default is 30, unless every draw would have the same rows.",
        ),
    ] = 3
    simulate_up_to: Annotated[
        int | None,
        Key(Whole(1, inf), "The largest N to simulate. The predictions go on beyond it."),
    ] = None
    dense: Annotated[
        str | None,
        Key(
            Choice(("n_frequencies", "ratio", *RIDGES, "n_train")),
            "`n_frequencies`, `ratio`, `penalty`, `alpha` or, for a forecast, `n_train`: about 120 "
            "more values of this axis are predicted, for `dense.csv` and smooth lines.",
        ),
    ] = None
    pilot_rows: Annotated[
        int | None,
        Key(PILOT_ROWS, "The rows of [a forecast's pilot](forecast.md#pilots-and-their-reach)."),
    ] = None
    seed: int = 0
    test_start: int | None = None
    """In a sweep of `n_train`, its largest value. A draw skips that many rows before it takes the
    test rows, so every size is tested on the same ones."""

    @property
    def rows_needed(self) -> tuple[int, int]:
        """How many training and test rows a data draw takes from the pool."""
        return self.n_train, 0 if self.grid.noise_variance else self.n_test

    def has_fixed_rows(self, pool_rows: tuple[int, int]) -> bool:
        """Whether all data draws are the same, in a pool of so many training and test rows."""
        is_noisy = any(self.grid.label_noise) or self.grid.noise_variance
        return self.rows_needed == pool_rows and not is_noisy

    @cached_property
    def predicted_grid(self) -> Grid:
        """The grid of every source but the simulation."""
        if self.dense in RIDGES:
            return self.grid.with_dense_ridge()
        if self.dense in (None, "n_train"):
            return self.grid
        # The features span the kernel at this N, as far as the settings tell its rank.
        transition = min(self.n_train, self.known_rank) / self.model.per_frequency
        return replace(self.grid, n_frequencies=denser(self.grid.n_frequencies, [transition]))

    @property
    def known_rank(self) -> float:
        is_linear = self.model.features == "linear"
        return self.data.dimension if is_linear and isinstance(self.data, Gaussian) else inf

    @property
    def has_known_spectrum(self) -> bool:
        """Whether the forecast needs no pilot."""
        return self.known_rank < inf and getattr(self.data, "teacher", None) == "linear"

    @property
    def simulated_grid(self) -> Grid:
        sizes = self.grid.n_frequencies
        kept = tuple(N for N in sizes if inf != N and (self.simulate_up_to or N) >= N)
        return replace(self.grid, n_frequencies=kept)

    @property
    def predictions(self) -> tuple[str, ...]:
        return tuple(source for source in self.sources if source in (THEORY, KERNEL_LIMIT))

    @property
    def draws_rows(self) -> bool:
        """Whether any source needs `n_train` real rows. A forecast does not."""
        return self.sources != (FORECAST,)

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
    gamma: Annotated[Gamma, own_keys(Model)["gamma"]] = Model.gamma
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


def data_of(setup: Setup) -> Images | File | None:
    """Return the stored data that the rows come from, or None if they are generated."""
    if isinstance(setup, WithData) and not isinstance(setup.data, Gaussian):
        return setup.data
    return None


def walk(holder: Any) -> Iterator[tuple[str, Any, Key]]:
    """Yield the name, value and declaration of each key, also from the data and the parts."""
    kind: type = type(holder)
    keys = own_keys(kind)
    for name in holder.__dataclass_fields__:
        if name in keys:
            yield name, getattr(holder, name), keys[name]
        elif name == "data" or name in PARTS:
            yield from walk(getattr(holder, name))


def settings_of(setup: Setup | Data) -> dict[str, Any]:
    """Write a setup as the flat keys that jobs get and provenance.json keeps, if they are set."""
    found = {name: value for name, value, _ in walk(setup)}
    found |= {name: getattr(setup, name, None) for name in ("kind", "seed", "test_start")}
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
    for settings in each:
        if inf in settings.get("n_frequencies", ()):  # JSON has no such number.
            settings["n_frequencies"][-1] = "inf"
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
            if name == "n_frequencies":
                value = [inf if N == "inf" else N for N in value]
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
