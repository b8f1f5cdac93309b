"""One complete experiment: its defaults, and the checks that a schema cannot make."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rffcurves.config.axes import expand_axis, tidy
from rffcurves.config.inheritance import FILE_KEYS, IMAGE_KEYS, Definition
from rffcurves.config.layout import complete_plot
from rffcurves.core.catalogue import DATASETS
from rffcurves.core.errors import ConfigError, suggest

Settings = dict[str, Any]
SOURCES = ("theory", "simulation", "kernel_limit")
REQUIRED, OPTIONAL = object(), None
DATA_KEYS: Settings = {"dataset": REQUIRED, "squared_norm": 1}
IMAGE_DEFAULTS: Settings = {"classes": REQUIRED, "pool_size": 2048, "split": "train"}
FILE_DEFAULTS: Settings = dict.fromkeys(FILE_KEYS) | {"target": REQUIRED}
KINDS: dict[str, Settings] = {
    "curves": {
        **DATA_KEYS,
        **{"n_train": REQUIRED, "penalty": REQUIRED, "runs": 30, "data_draws": 3},
        **{"gamma": 0.5, "kernel": "gaussian", "features": "cos_sin"},
        **dict.fromkeys(("n_frequencies", "ratio", "n_test", "noise_variance", "sources")),
        **dict.fromkeys(("points_per_job", "plot")),
    },
    "marchenko_pastur": {"dimension": REQUIRED, "n_train": REQUIRED, "bins": 40},
    "resolvent": {"dimension": REQUIRED, "n_train": REQUIRED, "penalty": REQUIRED, "runs": 50},
    "kernel_convergence": {
        **DATA_KEYS,
        **{"n_train": REQUIRED, "ratio": REQUIRED, "penalty": REQUIRED, "runs": 30, "gamma": 0.5},
    },
}


@dataclass(frozen=True)
class Experiment:
    name: str
    settings: Settings
    """All that decides its numbers, with axes written out."""
    plot: Settings
    points_per_job: int | None

    @property
    def kind(self) -> str:
        return str(self.settings["kind"])

    @property
    def file(self) -> Path | None:
        """The user's own data file, if that is the dataset."""
        return Path(self.settings["dataset"]).expanduser() if "target" in self.settings else None


def digest(settings: Settings) -> str:
    """Identify an experiment's settings, but for the seed: any seed is as good a replication."""
    text = json.dumps(settings | {"seed": None}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def dataset_name(text: str) -> str | None:
    """Return our name of an image set, however its case and separators are written."""
    letters = re.sub(r"[\s_-]", "", text.lower())
    return next((name for name in DATASETS if name.replace("-", "") == letters), None)


def resolve(name: str, definition: Definition, seed: int) -> Experiment:
    """Complete a definition that has passed the schema. Errors name their key alone."""
    settings: Settings = {**_with_defaults(definition), "seed": seed}
    plot, points_per_job = settings.pop("plot", {}), settings.pop("points_per_job", None)
    for key in ("penalty", "ratio", "n_frequencies", "noise_variance"):
        if key in settings:
            settings[key] = expand_axis(settings[key], key)
    if isinstance(settings.get("drop"), str):
        settings["drop"] = [settings["drop"]]
    if settings["kind"] == "curves":
        by_ratio = "ratio" in settings
        _complete_curves(settings)
        plot = complete_plot(plot, settings, by_ratio)
    else:
        _complete_study(settings)
    if "classes" in settings:
        _check_pool(settings)
    return Experiment(name, dict(sorted(settings.items())), plot, points_per_job)


def _with_defaults(definition: Definition) -> Settings:
    kind = definition.get("kind", "curves")
    settings, defaults = definition | {"kind": kind}, KINDS[kind] | {"kind": kind}
    if "dataset" in defaults and "dataset" in settings:
        dataset = settings["dataset"]
        if name := dataset_name(dataset):
            settings["dataset"], defaults = name, defaults | IMAGE_DEFAULTS
        elif "target" in settings or Path(dataset).suffix or Path(dataset).is_file():
            defaults |= FILE_DEFAULTS
        else:
            advice = f"{suggest(dataset, DATASETS)} For a file, give its path and a target."
            raise ConfigError("dataset", f"{dataset!r} is unknown. {advice}")
    for key, default in defaults.items():
        if default is REQUIRED and key not in settings:
            raise ConfigError(key, "is missing. Add it, or use extends.")
    for key in sorted(settings.keys() - defaults.keys()):
        owner = f"an experiment of kind {kind}"
        if key in IMAGE_KEYS + FILE_KEYS and "dataset" in defaults:
            owner = "a data file" if key in IMAGE_KEYS else "an image set"
        raise ConfigError(key, f"does not apply to {owner}. Remove it, or set it to null.")
    return {key: value for key, value in (defaults | settings).items() if value is not OPTIONAL}


def _complete_curves(settings: Settings) -> None:
    n = settings["n_train"]
    if isinstance(n, list):
        raise ConfigError(
            "n_train", f"must be one number. For several, use sweep: {{n_train: {n}}}."
        )
    gaussian = settings["kernel"] == "gaussian"
    sources = settings.get("sources", SOURCES if gaussian else SOURCES[1:])
    settings["sources"] = [source for source in SOURCES if source in sources]
    if "theory" in sources and not gaussian:
        raise ConfigError(
            "sources",
            "the theory holds for the Gaussian kernel only. Use [simulation, kernel_limit].",
        )
    simulated = "simulation" in sources
    if not simulated:
        del settings["runs"]
    elif settings["runs"] % settings["data_draws"]:
        raise ConfigError(
            "runs",
            f"{settings['runs']} is not a multiple of data_draws ({settings['data_draws']}). "
            "Change one of them.",
        )

    if ("ratio" in settings) == ("n_frequencies" in settings):
        raise ConfigError("n_frequencies", "give either n_frequencies or ratio, and not both.")
    sizes = settings.get("n_frequencies") or [tidy(ratio * n) for ratio in settings.pop("ratio")]
    settings["n_frequencies"] = sorted({round(N) if simulated or N % 1 == 0 else N for N in sizes})
    if settings.setdefault("n_test", n) != n and "noise_variance" in settings:
        raise ConfigError("n_test", "noise_variance tests on the training rows. Remove n_test.")


def _complete_study(settings: Settings) -> None:
    sizes = settings["n_train"]
    settings["n_train"] = sorted(set(sizes)) if isinstance(sizes, list) else [sizes]
    if 0 in settings.get("penalty", []):
        raise ConfigError("penalty", f"must be positive for kind {settings['kind']}.")
    if settings.get("runs", 2) < 2:
        raise ConfigError("runs", f"must be at least 2 for kind {settings['kind']}.")
    if settings["kind"] == "kernel_convergence":
        for key in ("ratio", "penalty"):
            if len(settings[key]) > 1:
                raise ConfigError(key, "must be one number here. For several, use sweep.")
        if round(settings["ratio"][0] * settings["n_train"][0]) < 1:
            raise ConfigError("ratio", "leaves no frequency at the smallest n_train. Raise it.")


def rows_needed(settings: Settings) -> tuple[int, int]:
    """Return how many training and test rows a data draw takes from the pool."""
    if settings["kind"] != "curves":
        return max(settings["n_train"]), 0
    return settings["n_train"], 0 if "noise_variance" in settings else settings["n_test"]


def _check_pool(settings: Settings) -> None:
    dataset, size = DATASETS[settings["dataset"]], settings["pool_size"]
    counts = dataset.splits[settings["split"]].class_counts
    fewest = min(counts[label] for label in settings["classes"])
    if size != "all" and size > fewest:
        raise ConfigError(
            "pool_size",
            f"is {size}, but the {settings['split']} split of {dataset.title} has only {fewest} "
            "images of one of these classes. Lower it, or use all.",
        )
    n_train, n_test = rows_needed(settings)
    needed, available = -(-n_train // 2) - (-n_test // 2), fewest if size == "all" else size
    if needed > available:
        raise ConfigError(
            "n_train",
            f"n_train {n_train} and n_test {n_test} need {needed} images of each class, but the "
            f"pool has {available}. Lower them, or raise pool_size (at most {fewest}, or all).",
        )
