"""From the keys of one experiment to a setup that can be computed."""

import re
from dataclasses import fields, replace
from math import ceil, inf
from pathlib import Path

from rffcurves.base.errors import ConfigError, InputError, suggest
from rffcurves.base.grid import FORECAST, ON_GIVEN_ROWS, SIMULATION, SOURCES, THEORY
from rffcurves.base.keys import Key, own_keys, tidy
from rffcurves.config.definitions import DATA_KEYS, Definition, Tentative
from rffcurves.datasets.catalogue import DATASETS
from rffcurves.datasets.sources import File, Gaussian, Images, Portion
from rffcurves.experiments.setups import (
    KINDS,
    MOST_DRAWS,
    PARTS,
    Curves,
    GramSpectrum,
    KernelConvergence,
    MarchenkoPastur,
    Setup,
    Study,
    WithData,
    assemble,
)
from rffcurves.forecast.cost import require_rows

MOST_GRID_POINTS = 10_000_000
MOST_SIMULATED_POINTS = 100_000_000
EITHER = (
    ("alpha", "penalty"),
    ("divide_by", "squared_norm"),
    ("separation", "teacher"),
    ("separation", "teacher_decay"),
)


def dataset_name(text: str) -> str | None:
    """Return our name of an image set, however its case and separators are written."""
    letters = re.sub(r"[\s_-]", "", text.lower())
    return next((name for name in DATASETS if name.replace("-", "") == letters), None)


def complete_pool(images: Images, n_train: int, n_test: int) -> Images:
    """Check that the pool has enough images for one draw."""
    images = _with_test_side(images)
    train, *tests = images.portions
    # The test rows come from the same pool, unless they have a portion of their own.
    beside = 0 if tests else n_test
    for key, portion in zip(("pool_size", "test_pool_size"), images.portions, strict=False):
        if (portion.size or 0) > (fewest := _fewest(images, portion)):
            raise ConfigError(
                key,
                f"is {portion.size}, but {_title(portion)} has only {fewest} images of one of "
                f"these classes. Lower it, or {'use all' if key == 'pool_size' else 'remove it'}.",
            )
    if n_train + beside > (available := sum(images.counts(train))):
        cure = "use test_split: test" if images.pool_size == "all" else "raise pool_size"
        raise ConfigError(
            "n_train",
            f"n_train {n_train} and n_test {n_test} need {n_train + beside:,} images, but the pool "
            f"has {available:,}. Lower them{f', or {cure}' * bool(beside or train.size)}.",
        )
    if tests and n_test > (available := sum(images.counts(tests[0]))):
        whose = "test_pool_size leaves" if tests[0].size else f"{_title(tests[0])} has"
        raise ConfigError(
            "n_test",
            f"is {n_test}, but {whose} only {available:,} images of these classes. Lower it.",
        )
    return images


def _with_test_side(images: Images) -> Images:
    """Give `test_dataset` our spelling, and unset the test keys that repeat the training ones."""
    name = dataset_name(images.test_dataset or images.dataset)
    if name is None:
        advice = suggest(images.test_dataset, DATASETS)
        raise ConfigError("test_dataset", f"must be an image set, as dataset is. {advice}")
    split = None if images.test_split == images.split else images.test_split
    images = replace(
        images, test_dataset=None if name == images.dataset else name, test_split=split
    )
    if images.test_pool_size and len(images.portions) == 1:
        raise ConfigError("test_pool_size", "needs test_split or test_dataset. Add one of them.")
    return images


def _fewest(images: Images, portion: Portion) -> int:
    return min(images.counts(portion._replace(size=None)))


def _title(portion: Portion) -> str:
    return f"the {portion.split} split of {DATASETS[portion.dataset].title}"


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
    if data_type is Gaussian and "separation" not in settings:
        settings.setdefault("teacher", "linear")
    setup: Setup = assemble(kind, settings)
    if isinstance(setup, Curves | GramSpectrum) and not setup.model.takes_its_kernel:
        raise ConfigError(
            "kernel", "is for Fourier features. An activation has its own. Remove it."
        )
    if isinstance(setup, Curves):
        setup = _complete_curves(setup, definition)
    else:
        setup = _complete_study(setup)
    if definition.get("preprocess") == "none" and "squared_norm" in definition:
        raise ConfigError("squared_norm", "preprocess: none scales nothing. Remove one of them.")
    for pair in EITHER:
        if set(pair) <= definition.keys():
            raise ConfigError(pair[0], f"give either {' or '.join(pair)}, and not both.")
    if isinstance(setup, WithData) and isinstance(setup.data, Images):
        n_train, n_test = setup.rows_needed
        is_drawn = not isinstance(setup, Curves) or setup.draws_rows
        needed = (largest_n or n_train, n_test) if is_drawn else (0, 0)
        data = complete_pool(setup.data, *needed)
        if isinstance(setup, Curves) and FORECAST in setup.sources:
            try:
                require_rows(sum(data.counts(data.portions[0])), setup.pilot_rows)
            except InputError as error:
                raise ConfigError("pilot_rows", str(error)) from None
        setup = replace(setup, data=data)
    return setup


def _data_type(settings: Definition) -> type:
    """Tell an image set from a file, and give an image set our spelling of its name."""
    if "dataset" not in settings:
        raise ConfigError("dataset", "is missing. Add it, or use extends.")
    dataset = settings["dataset"]
    if name := dataset_name(dataset):
        settings["dataset"] = name
        return Images
    if dataset.lower() == Gaussian.name and "target" not in settings:
        settings["dataset"] = Gaussian.name
        return Gaussian
    if "target" in settings or Path(dataset).suffix or Path(dataset).is_file():
        return File
    advice = (
        f"{suggest(dataset, [*DATASETS, Gaussian.name])} For a file, give its path and a target."
    )
    raise ConfigError("dataset", f"{dataset!r} is unknown. {advice}")


def keys_of(holder: type) -> dict[str, Key]:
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
    others |= {"plot", "points_per_job"} if kind is Curves else set()
    for name in sorted(given - known.keys() - others):
        owner = f"an experiment of kind {kind.kind}"
        if data_type and name in DATA_KEYS:
            owner = {File: "a data file", Images: "an image set"}.get(data_type, "gaussian data")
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


def _complete_curves(setup: Curves, definition: Definition) -> Curves:
    grid, gaussian = setup.grid, setup.model.kernel == "gaussian"
    wanted = setup.sources if "sources" in definition or gaussian else {*ON_GIVEN_ROWS} - {THEORY}
    sources = tuple(source for source in SOURCES if source in wanted)
    if not grid.penalty and not grid.alpha:
        raise ConfigError("penalty", "is missing. Add it or alpha, or use extends.")
    if inf in grid.n_frequencies and not grid.alpha:
        raise ConfigError(
            "n_frequencies", "can be inf only with alpha. Give it in place of penalty."
        )
    _check_forecast(setup)
    if THEORY in sources and not gaussian:
        raise ConfigError(
            "sources",
            "the theory holds for the Gaussian kernel only. Use [simulation, kernel_limit].",
        )
    if setup.solver.method != "exact" and not gaussian:
        raise ConfigError("method", "iterative is for the Gaussian kernel only. Use exact.")
    if grid.noise_variance and setup.n_test not in (0, setup.n_train):
        raise ConfigError("n_test", "noise_variance tests on the training rows. Remove n_test.")
    if setup.test_scaling == "own":
        _check_own_scaling(setup)
    if grid.noise_variance and getattr(setup.data, "test_dataset", None):
        raise ConfigError("test_dataset", "noise_variance tests on the training rows. Remove one.")
    data = setup.data
    has_classes = isinstance(data, Images) or (isinstance(data, Gaussian) and data.has_classes)
    if has_classes and max(grid.values("label_noise")) > 1:
        raise ConfigError("label_noise", "is a share of the labels, so it runs from 0 to 1.")
    if grid.size > MOST_GRID_POINTS:
        raise ConfigError(
            "penalty",
            f"the grid has {grid.size:,} points, and the limit is {MOST_GRID_POINTS:,}. Use fewer.",
        )
    sizes = {round(N) if SIMULATION in sources and inf > N else N for N in grid.n_frequencies}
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
    setup = _with_equal_runs_per_draw(setup, definition)
    _check_simulation(setup)
    return setup


def _check_forecast(setup: Curves) -> None:
    if FORECAST not in setup.sources:
        if setup.dense == "n_train":
            raise ConfigError("dense", "only a forecast is dense in n_train. Add it to sources.")
        return
    if setup.dense == "n_train" and not setup.test_start:
        raise ConfigError("dense", "n_train is not swept. Add sweep: {n_train: [100, 10000]}.")
    other_test_rows = {
        "test_dataset": getattr(setup.data, "test_dataset", None),
        "test_scaling": setup.test_scaling == "own",
        "noise_variance": setup.grid.noise_variance,
    }
    for key in (key for key, is_given in other_test_rows.items() if is_given):
        raise ConfigError(
            key,
            "gives test rows of another kind than the training rows, which a forecast cannot "
            "know. Remove it, or remove forecast from sources.",
        )


def _with_equal_runs_per_draw(setup: Curves, definition: Definition) -> Curves:
    """Fit a default or inherited `runs` to `data_draws`, or else the other way round."""
    runs, draws = int(setup.runs), int(setup.data_draws)
    if isinstance(definition.get("runs", Tentative()), Tentative):
        runs = ceil(runs / draws) * draws
    elif isinstance(definition.get("data_draws", Tentative()), Tentative):
        at_least_as_many = range(min(draws, runs), MOST_DRAWS + 1)
        draws = next((count for count in at_least_as_many if not runs % count), draws)
    return replace(setup, runs=runs, data_draws=draws)


def _check_own_scaling(setup: Curves) -> None:
    reasons = {
        "needs at least 2 test rows": setup.n_test == 1,
        "does not go with noise_variance, which has no test rows": setup.grid.noise_variance,
        "does not go with preprocess: none": getattr(setup.data, "preprocess", "") == "none",
    }
    for reason in (reason for reason, holds in reasons.items() if holds):
        raise ConfigError("test_scaling", f"own {reason}. Remove it.")


def _check_simulation(setup: Curves) -> None:
    if setup.runs % setup.data_draws:
        raise ConfigError(
            "runs",
            f"{setup.runs} is not a multiple of data_draws ({setup.data_draws}). "
            "Change one of them.",
        )
    if not setup.simulated_grid.n_frequencies:
        if setup.grid.n_frequencies == (inf,):
            raise ConfigError("sources", "N = inf has no simulation. Use kernel_limit for it.")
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
        if not 0.5 < min(setup.n_frequencies) <= max(setup.n_frequencies) < inf:
            raise ConfigError("n_frequencies", "must be finite and at least 1 for gram_spectrum.")
        return replace(setup, n_frequencies=tuple(sorted(set(map(round, setup.n_frequencies)))))
    if 0 in setup.penalty:
        raise ConfigError("penalty", f"must be positive for kind {setup.kind}.")
    if setup.runs < 2:
        raise ConfigError("runs", f"must be at least 2 for kind {setup.kind}.")
    if isinstance(setup, KernelConvergence):
        for key, values in (("ratio", setup.ratio), ("penalty", setup.penalty)):
            if len(values) > 1:
                raise ConfigError(key, "must be one number here. For several, use sweep.")
        if not 0.5 < setup.ratio[0] * setup.n_train[0] < inf:
            raise ConfigError("ratio", "must be finite, and give the smallest n_train a frequency.")
    return setup
