"""The threads, memory and time that each job asks for, from its sizes."""

from dataclasses import dataclass
from math import ceil, prod

from rffcurves.config.experiment import Experiment, Settings, rows_needed
from rffcurves.config.layout import can_split_variance
from rffcurves.core.catalogue import DATASETS
from rffcurves.core.costs import EIGH, FLOPS, Workload, svd_route_bytes
from rffcurves.core.quantities import DECOMPOSITION
from rffcurves.pipeline.plan import IMAGE_DIMENSION, Part, grid, workload

INTERPRETER_MB = 400
"""Python with its libraries, and the Snakemake process that starts it on a cluster's node."""
SLOWDOWN = 10
"""Room for slow nodes, and for data that needs more decompositions than the paper's."""
ROWS_PER_THREAD = 1500


@dataclass(frozen=True)
class Needs:
    size: float
    """Bytes of working memory."""
    seconds: float
    threads: int = 1

    def mem_mb(self, attempt: int = 1) -> int:
        return ceil(INTERPRETER_MB + 1.1 * self.size / 1e6) << (attempt - 1)

    def runtime(self, attempt: int = 1) -> int:
        """In minutes. Each retry doubles the time and the memory."""
        return ceil(5 + SLOWDOWN * self.seconds / 60) << (attempt - 1)


def splits_variance(experiment: Experiment) -> bool:
    """Whether simulations keep their outputs, to measure the bias and variance that are plotted."""
    plotted = any(name in experiment.plot.get("y", ()) for name in DECOMPOSITION)
    return plotted and can_split_variance(experiment.settings)


def compute_bytes(settings: Settings, part: Part, dimension: int, keep_outputs: bool) -> float:
    """What a job allocates once it has read its pool."""
    draw = 16.0 * dimension * sum(rows_needed(settings))
    if part.rule == "study":
        n: int = settings["n_train"][part.index]
        if "dimension" in settings:
            p: int = settings["dimension"]
            return 8.0 * p * (5 * p + 2048)
        return draw + 8.0 * n * (6 * n + 4096) + Workload(n, 0, dimension, 1).theory_bytes()
    work = workload(settings, part, dimension)
    if part.rule == "theory":
        return draw + work.theory_bytes()
    kept = 16.0 * len(part.runs) * work.points * work.test_sets * work.n_test * keep_outputs
    return draw + kept + work.simulation_bytes(max(part.axes(settings)[1]), len(part.runs))


def compute_needs(experiment: Experiment, part: Part) -> Needs:
    settings = experiment.settings
    size = compute_bytes(settings, part, IMAGE_DIMENSION, splits_variance(experiment))
    if part.rule == "study":
        n = settings["n_train"][part.index]
        side = settings.get("dimension", n)
        rows = n * max(settings.get("ratio", [1]))
        seconds = (
            settings.get("runs", 1) * (EIGH * side**3 + 4 * rows * side * (side + 800)) / FLOPS
        )
    else:
        work, side = workload(settings, part), settings["n_train"]
        if part.rule == "theory":
            seconds = work.theory_seconds() + work.kernel_limit_seconds()
        else:
            seconds = len(part.runs) * work.run_seconds(part.axes(settings)[1])
            if settings["penalty"][0] < 1e-7:
                size += svd_route_bytes(side, work.n_test * work.test_sets, IMAGE_DIMENSION)
    threads = min(max(side // ROWS_PER_THREAD, 1), 8)
    return Needs(size + prepare_needs(experiment).size / 10, seconds, threads)


def fetch_needs(dataset: str, split: str) -> Needs:
    size = DATASETS[dataset].splits[split].images.size
    return Needs(5.0 * size, size / 1e6)


def prepare_needs(experiment: Experiment) -> Needs:
    settings = experiment.settings
    if experiment.file:
        size = 40.0 * experiment.file.stat().st_size if experiment.file.is_file() else 0
    elif "classes" in settings:
        split = DATASETS[settings["dataset"]].splits[settings["split"]]
        images = (
            max(split.class_counts) if settings["pool_size"] == "all" else settings["pool_size"]
        )
        size = 2 * split.images.size + 20.0 * images * IMAGE_DIMENSION
    else:
        size = 0
    return Needs(size, size / 1e7)


def table_needs(*experiments: Experiment) -> Needs:
    """For the jobs that gather, plot or report these experiments' tables."""
    size = 2e8  # pandas, matplotlib and a figure.
    for experiment in experiments:
        settings = experiment.settings
        points, runs = prod(map(len, grid(settings))), settings.get("runs", 0)
        size += 1e7 + points * (1500.0 + 300 * settings.get("data_draws", 0) + 500 * runs)
        if splits_variance(experiment):
            size += 32.0 * points * runs * settings["n_test"]
    return Needs(size, size / 1e7)
