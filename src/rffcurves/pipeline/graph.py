"""What the Snakemake rules ask about a job: its inputs, its order, and its memory and time.

A file must never be reused after the settings, data or code that made it have changed. So we hash
those three into a *digest*. A file under results/_work has its digest in its name, and is simply
not found after a change. A file with a fixed name, such as a figure, has its digest in a receipt
(see store/receipts.py). Each digest includes those of the job's inputs, so an edit also reruns
everything downstream.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from rffcurves.base.errors import ConfigError, InputError
from rffcurves.base.grid import SIMULATION
from rffcurves.config.load import Config
from rffcurves.datasets.catalogue import EXTRACTS, PIXELS
from rffcurves.datasets.sources import Data, File, Gaussian, Images
from rffcurves.experiments.experiment import Experiment
from rffcurves.experiments.setups import (
    MarchenkoPastur,
    Resolvent,
    Setup,
    data_of,
    digest,
    record_of,
    settings_of,
)
from rffcurves.pipeline import plan as resources
from rffcurves.pipeline.fingerprint import code_of
from rffcurves.pipeline.job import Order
from rffcurves.pipeline.plan import Needs, RowSize, plan
from rffcurves.store.ownership import PAGES, SUMMARIES, figure_files, table_files
from rffcurves.store.receipts import file_checksum

WORK = "results/_work"
EXTRACT_FILES = {extract.name: split for split, extract in EXTRACTS.items()}
"""The image set and the split that each file of the shipped extract is cut from."""


@dataclass(frozen=True)
class Step:
    """A job as its rule sees it. `path` is its one output."""

    path: str
    inputs: list[str]
    order: Order
    needs: Needs


def images_path(dataset: str, split: str, source: str) -> str:
    return f"{WORK}/_images/{dataset}.{split}.{source}.{code_of('fetch')}.npz"


class Graph:
    def __init__(self, config: Config):
        self.config = config
        self._row_sizes: dict[Data, RowSize] = {}
        self._pools: dict[Data, Step] = {}
        self._steps: dict[str, dict[str, Step]] = {}
        self._points: dict[str, Order] = {}
        self._table_orders: dict[str, Order] = {}
        # Planning may refuse an experiment, and that should happen before any job starts.
        for name in config.build:
            self.steps(name)

    def row_size(self, setup: Setup, name: str) -> RowSize:
        """Return the size of a row of the setup's data. `name` is its experiment, for errors."""
        if isinstance(setup, MarchenkoPastur | Resolvent):
            return RowSize(setup.dimension)
        if setup.data not in self._row_sizes:
            with _blaming(name):
                self._row_sizes[setup.data] = _measure(setup.data)
        return self._row_sizes[setup.data]

    def _pool(self, data: Images | File) -> Step:
        if data not in self._pools:
            inputs: list[str] = []
            order: Order = {"data": settings_of(data)}
            if isinstance(data, File):
                # The file cannot be an input of the rule, because Snakemake would read {x} in its
                # name as a wildcard. Its checksum tells us when it has changed.
                order["checksums"] = list(map(file_checksum, data.paths))
                # The name starts with which files were read, and then with what they held.
                files = f"file.{digest(data.dataset, data.test_dataset)}"
                contents = files + digest(order["checksums"], code_of("prepare_file"))
                stem = contents + digest(order)
                order["outdates"] = {"files": files, "contents": contents}
            else:
                inputs = [
                    images_path(*portion[:2], self.config.image_source(data, portion))
                    for portion in data.portions
                ]
                stem = digest(order, inputs, code_of("prepare"))
            needs = resources.prepare_needs(data, self._row_sizes[data])
            self._pools[data] = Step(f"{WORK}/_pools/{stem}.npz", inputs, order, needs)
        return self._pools[data]

    def steps(self, name: str) -> dict[str, Step]:
        """Return the jobs that compute an experiment, by their `part` wildcard."""
        if name in self._steps:
            return self._steps[name]
        experiment, steps = self.config.experiments[name], {}
        setups = experiment.setups
        row_sizes = [self.row_size(setup, name) for setup in setups]
        settings = [settings_of(setup) for setup in setups]
        digests = list(map(digest, settings))
        for job in plan(experiment, row_sizes):
            members = list(dict.fromkeys(task.member for task in job.tasks))
            stored = [data_of(setups[at]) for at in members]
            pools = [self._pool(data).path if data else None for data in stored]
            inputs = list(dict.fromkeys(filter(None, pools)))
            order = {
                "tasks": [asdict(task) for task in job.tasks],
                "members": members,
                "pools": [inputs.index(path) if path else None for path in pools],
                "keeps_outputs": experiment.keeps_outputs and job.rule == "simulate",
                "refuses": job.rule == "theory" and self._refuses(experiment, members),
            }
            part = digest(order, [digests[at] for at in members], inputs, code_of(job.rule))
            order["settings"] = [settings[at] for at in members]
            needs = resources.job_needs(experiment, job, row_sizes)
            steps[part] = Step(f"{WORK}/{name}/{job.rule}.{part}.npz", inputs, order, needs)
        self._steps[name] = steps
        return steps

    def step(self, name: str, part: str) -> Step:
        if part not in self.steps(name):
            raise InputError("The config, data or code was edited during the run. Run it again.")
        return self.steps(name)[part]

    def pool(self, stem: str) -> Step:
        return next(step for step in self._pools.values() if stem in step.path)

    def fetch_order(self, dataset: str) -> Order:
        """Say where to look for images. No digest includes this, as any copy has the same bytes."""
        mirrors = (self.config.mirrors or {}).get(dataset)
        return {"data_dir": self.config.data_dir, "mirrors": mirrors}

    def cut_extract(self, file: str) -> Step:
        dataset, split = EXTRACT_FILES[file]
        has_copy = self.config.data_dir and self.config.data_source != "download"
        whole = images_path(dataset, split, "data_dir" if has_copy else "download")
        order, needs = {"dataset": dataset, "split": split}, resources.fetch_needs(dataset, split)
        return Step(f"resources/extract/{file}", [whole], order, needs)

    def _refuses(self, experiment: Experiment, members: Iterable[int]) -> bool:
        """Whether a test error that is far off would be plotted or judged, with no real fits.

        The checks say nothing of other columns.
        """
        if all(SIMULATION in getattr(experiment.setups[at], "sources", ()) for at in members):
            return False
        plot = experiment.plot
        if plot.best or any(name.startswith("test_") for name in plot.y):
            return True
        judged = self.points(experiment.name)["columns"].get("quantity", ())
        return any(name.startswith("test_") for name in judged)

    def points(self, name: str) -> Order:
        """Return the experiment's published points, as `columns`, and the `notes` on reading them.

        Only the planner reads that file, so an edit during the run cannot reach a job.
        """
        experiment = self.config.experiments[name]
        if not experiment.published:
            return {"columns": {}, "notes": []}
        if name not in self._points:
            from rffcurves.pipeline.points import matched_points  # Slow to import.

            with _blaming(f"{name}.published"):
                table = matched_points(experiment.published, experiment.members)
            self._points[name] = {
                "columns": table.to_dict("list"),
                "notes": table.attrs.get("notes", []),
                "checksum": file_checksum(experiment.published.path),
            }
        return self._points[name]

    def check_data(self, name: str) -> None:
        """Read all of a user's file, and refuse now what a job would refuse later."""
        setups = self.config.experiments[name].setups
        if any(isinstance(data_of(setup), File) for setup in setups):
            from rffcurves.pipeline.prepare_file import check_file  # Slow to import.

            with _blaming(name):
                check_file(setups)

    def files_read(self, names: Iterable[str]) -> list[Path]:
        """Return the user's files of data and of points that these experiments read."""
        experiments = [self.config.experiments[name] for name in names]
        data = {data_of(setup) for each in experiments for setup in each.setups}
        return [
            *(path for each in data if isinstance(each, File) for path in each.paths),
            *(each.published.path for each in experiments if each.published),
        ]

    def table_order(self, name: str) -> Order:
        if name not in self._table_orders:
            experiment = self.config.experiments[name]
            order = {
                "name": name,
                "record": record_of([(each.setup, each.swept) for each in experiment.members]),
                "best": experiment.plot.best,
                "refuses": self._refuses(experiment, range(len(experiment.members))),
                "changed": experiment.is_changed,
                "published": experiment.published and asdict(experiment.published),
                "points": self.points(name),
            }
            recipe = digest(order, list(self.steps(name)), code_of("aggregate"))
            self._table_orders[name] = order | {"recipe": recipe, "writes": table_files(name)}
        return self._table_orders[name]

    def figure_order(self, name: str) -> Order:
        plot = asdict(self.config.experiments[name].plot)
        recipe = digest(self.table_order(name)["recipe"], plot, self._style, code_of("plot"))
        return {"plot": plot, "recipe": recipe, "reads": self._style, "writes": figure_files(name)}

    def summary_order(self, stage: str) -> Order:
        """Return the order of combine, audit or report, which read all the built experiments."""
        order_of = self.figure_order if stage == "report" else self.table_order
        recipes = [order_of(name)["recipe"] for name in self.config.build]
        order: Order = {"title": self.config.title} if stage == "report" else {}
        if stage == "report":
            recipes.append(self.summary_order("audit")["recipe"])
        recipe = digest(recipes, order, code_of(stage))
        return order | {"recipe": recipe, "writes": SUMMARIES[stage]}

    def gallery_order(self) -> Order:
        return {"writes": [*PAGES, *(f"docs/gallery/{name}.png" for name in self.config.build)]}

    @cached_property
    def _style(self) -> dict[str, str | None]:
        """Matplotlib reads this file from the working folder, so the figures depend on it."""
        path = Path("matplotlibrc")
        return {path.name: file_checksum(path) if path.is_file() else None}


def count_rows(data: File) -> tuple[int, int]:
    """Count the rows of a training and a test file, which tell whether a draw takes them whole."""
    from rffcurves.tables.read import read_file  # Slow to import, and seldom needed.

    train = read_file(data.paths[0], data.target, data.reading)
    return len(train.y), len(read_file(data.paths[1], data.target, data.reading, train).y)


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    """Start a refusal with the experiment, or the key of one, that led to it."""
    try:
        yield
    except InputError as error:
        raise ConfigError(f"experiments.{key}", str(error)) from None


def _measure(data: Data) -> RowSize:
    """Count the columns and outputs. This also refuses a file that lacks the target column."""
    if isinstance(data, Gaussian):
        return RowSize(data.dimension)
    if isinstance(data, Images):
        return RowSize(PIXELS, len(data.classes) if len(data.classes) > 2 else 1)
    from rffcurves.tables.read import check_columns  # Slow to import, and seldom needed.

    return RowSize(*check_columns(data.path, data.target, **asdict(data.reading)))
