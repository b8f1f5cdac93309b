"""From a definition to a setup: the defaults and the checks that involve several keys."""

import re
from dataclasses import fields, replace
from math import ceil
from pathlib import Path

from rffcurves.config.definitions import Definition
from rffcurves.config.inheritance import FILE_KEYS, IMAGE_KEYS
from rffcurves.core.catalogue import DATASETS
from rffcurves.core.errors import ConfigError, suggest
from rffcurves.core.keys import Declared, own_keys
from rffcurves.core.quantities import SIMULATION, SOURCES, THEORY
from rffcurves.core.setups import (
    KINDS,
    PARTS,
    Curves,
    File,
    GramSpectrum,
    Images,
    KernelConvergence,
    MarchenkoPastur,
    Setup,
    Study,
    WithData,
    assemble,
)
from rffcurves.core.values import tidy

MOST_GRID_POINTS = 10_000_000
MOST_SIMULATED_POINTS = 100_000_000


def dataset_name(text: str) -> str | None:
    """Return our name of an image set, however its case and separators are written."""
    letters = re.sub(r"[\s_-]", "", text.lower())
    return next((name for name in DATASETS if name.replace("-", "") == letters), None)


def complete_setup(definition: Definition, seed: int, largest_n: int | None = None) -> Setup:
    """Check a definition that has no nulls, and fill in its defaults.

    An error names only the key, and the caller adds the experiment's name. In a sweep of `n_train`
    that is drawn in one figure, `largest_n` is the largest value, and all share their test rows.
    """
    settings: Definition = definition | {"seed": seed, "test_start": largest_n}
    kind = KINDS[settings.get("kind", Curves.kind)]
    data_type = _data_type(settings) if "data" in (each.name for each in fields(kind)) else None
    if kind in (Curves, GramSpectrum):
        _complete_sizes(settings)
    if kind is Curves:
        settings["n_train"] = settings["n_train"][0]
    _check_keys(definition.keys() - {"kind"}, settings, kind, data_type)
    if data_type is Images and settings["classes"] == "all":
        settings["classes"] = tuple(range(10))
    setup: Setup = assemble(kind, settings)
    if isinstance(setup, Curves):
        setup = _complete_curves(setup, "sources" in definition)
    else:
        setup = _complete_study(setup)
    if isinstance(setup, WithData) and isinstance(setup.data, Images):
        if {"squared_norm", "divide_by"} <= definition.keys():
            raise ConfigError("divide_by", "give either divide_by or squared_norm, and not both.")
        n_train, n_test = setup.rows_needed
        sized = "pool_size" in definition
        setup = replace(setup, data=_complete_pool(setup.data, largest_n or n_train, n_test, sized))
    return setup


def _data_type(settings: Definition) -> type:
    """Tell an image set from a file, and give an image set our spelling of its name."""
    if "dataset" not in settings:
        raise ConfigError("dataset", "is missing. Add it, or use extends.")
    dataset = settings["dataset"]
    if name := dataset_name(dataset):
        settings["dataset"] = name
        return Images
    if "target" in settings or Path(dataset).suffix or Path(dataset).is_file():
        return File
    advice = f"{suggest(dataset, DATASETS)} For a file, give its path and a target."
    raise ConfigError("dataset", f"{dataset!r} is unknown. {advice}")


def keys_of(holder: type) -> dict[str, Declared]:
    """Return the keys of a dataclass and of its parts, except those of its `data`."""
    parts = [keys_of(PARTS[each.name]) for each in fields(holder) if each.name in PARTS]
    return {name: each for keys in (own_keys(holder), *parts) for name, each in keys.items()}


def _check_keys(
    given: set[str], settings: Definition, kind: type[Setup], data_type: type | None
) -> None:
    known = keys_of(kind) | (keys_of(data_type) if data_type else {})
    for name, declared in known.items():
        if declared.required and name not in settings:
            raise ConfigError(name, "is missing. Add it, or use extends.")
    others = {"ratio"} if "n_frequencies" in known else set()
    others |= {"plot", "points_per_job", "rough"} if kind is Curves else set()
    for name in sorted(given - known.keys() - others):
        owner = f"an experiment of kind {kind.kind}"
        if data_type and name in IMAGE_KEYS | FILE_KEYS:
            owner = "a data file" if data_type is File else "an image set"
        raise ConfigError(name, f"does not apply to {owner}. Remove it, or set it to null.")


def _complete_sizes(settings: Definition) -> None:
    """Check that `n_train` is one number, and turn `ratio` into `n_frequencies`."""
    if "n_train" not in settings:
        raise ConfigError("n_train", "is missing. Add it, or use extends.")
    n, *others = settings["n_train"]
    if others:
        raise ConfigError(
            "n_train", f"must be one number. For several, use sweep: {{n_train: {[n, *others]}}}."
        )
    if ("ratio" in settings) == ("n_frequencies" in settings):
        raise ConfigError("n_frequencies", "give either n_frequencies or ratio, and not both.")
    if "ratio" in settings:
        settings["n_frequencies"] = tuple(tidy(ratio * n) for ratio in settings["ratio"])


def _complete_curves(setup: Curves, sources_given: bool) -> Curves:
    grid, gaussian = setup.grid, setup.model.kernel == "gaussian"
    wanted = setup.sources if sources_given or gaussian else set(SOURCES) - {THEORY}
    sources = tuple(source for source in SOURCES if source in wanted)
    if THEORY in sources and not gaussian:
        raise ConfigError(
            "sources",
            "the theory holds for the Gaussian kernel only. Use [simulation, kernel_limit].",
        )
    if setup.solver.method != "exact" and not gaussian:
        raise ConfigError("method", "iterative is for the Gaussian kernel only. Use exact.")
    if grid.noise_variance and setup.n_test not in (0, setup.n_train):
        raise ConfigError("n_test", "noise_variance tests on the training rows. Remove n_test.")
    if isinstance(setup.data, Images) and max(grid.values("label_noise")) > 1:
        raise ConfigError("label_noise", "is a share of the labels, so it runs from 0 to 1.")
    if grid.size > MOST_GRID_POINTS:
        raise ConfigError(
            "penalty",
            f"the grid has {grid.size:,} points, and the limit is {MOST_GRID_POINTS:,}. Use fewer.",
        )
    sizes = {round(N) if SIMULATION in sources else N for N in grid.n_frequencies}
    # In a sweep of n_train, every size has the same test rows, by default as many as the largest.
    usual_n_test = setup.n_train if grid.noise_variance else setup.test_start or setup.n_train
    setup = replace(
        setup,
        sources=sources,
        n_test=setup.n_test or usual_n_test,
        grid=replace(grid, n_frequencies=tuple(sorted(sizes))),
    )
    if SIMULATION not in sources:
        return replace(setup, runs=Curves.runs, simulate_up_to=None)
    _check_simulation(setup)
    return setup


def _check_simulation(setup: Curves) -> None:
    if setup.runs % setup.data_draws:
        raise ConfigError(
            "runs",
            f"{setup.runs} is not a multiple of data_draws ({setup.data_draws}). "
            "Change one of them.",
        )
    if not setup.simulated_grid.n_frequencies:
        raise ConfigError("simulate_up_to", "is under every N. Raise it, or set it to null.")
    if (points := setup.runs * setup.simulated_grid.size) > MOST_SIMULATED_POINTS:
        raise ConfigError(
            "runs",
            f"runs × grid points is {points:,}, and the limit is {MOST_SIMULATED_POINTS:,}. "
            "Use fewer of either.",
        )


def _complete_study(setup: Study) -> Study:
    setup = replace(setup, n_train=tuple(sorted(set(setup.n_train))))
    if isinstance(setup, MarchenkoPastur):
        return setup
    if isinstance(setup, GramSpectrum):
        sizes = tuple(sorted({round(N) for N in setup.n_frequencies}))
        if sizes[0] < 1:
            raise ConfigError("n_frequencies", "must be at least 1 for kind gram_spectrum.")
        return replace(setup, n_frequencies=sizes)
    if 0 in setup.penalty:
        raise ConfigError("penalty", f"must be positive for kind {setup.kind}.")
    if setup.runs < 2:
        raise ConfigError("runs", f"must be at least 2 for kind {setup.kind}.")
    if isinstance(setup, KernelConvergence):
        for key, values in (("ratio", setup.ratio), ("penalty", setup.penalty)):
            if len(values) > 1:
                raise ConfigError(key, "must be one number here. For several, use sweep.")
        if round(setup.ratio[0] * setup.n_train[0]) < 1:
            raise ConfigError("ratio", "leaves no frequency at the smallest n_train. Raise it.")
    return setup


def _complete_pool(images: Images, n_train: int, n_test: int, size_given: bool) -> Images:
    """Check that the pool has enough images for one draw. Enlarge it, unless its size was given."""
    dataset, classes = DATASETS[images.dataset], len(images.classes)
    if images.test_split == images.split:
        images = replace(images, test_split=None)
    fewest = min(dataset.splits[images.split].class_counts[at] for at in images.classes)
    # The test rows come from the same pool, unless they have a split of their own.
    beside = 0 if images.test_split else n_test
    if (size := images.pool_size) != "all":
        each = ceil(n_train / classes) + ceil(beside / classes)
        if not size_given and not each <= size <= fewest:
            images = replace(images, pool_size="all")
        elif size > fewest:
            raise ConfigError(
                "pool_size",
                f"is {size}, but the {images.split} split of {dataset.title} has only "
                f"{fewest} images of one of these classes. Lower it, or use all.",
            )
    if n_train + beside > (available := sum(images.counts(images.split))):
        cure = "use test_split: test" if images.pool_size == "all" else "raise pool_size"
        raise ConfigError(
            "n_train",
            f"n_train {n_train} and n_test {n_test} need {n_train + beside:,} images, but the pool "
            f"has {available:,}. Lower them{f', or {cure}' * bool(beside or size_given)}.",
        )
    if images.test_split and n_test > (available := sum(images.counts(images.test_split))):
        raise ConfigError(
            "n_test",
            f"is {n_test}, but the {images.test_split} split of {dataset.title} has only "
            f"{available:,} images of these classes. Lower it.",
        )
    return images
