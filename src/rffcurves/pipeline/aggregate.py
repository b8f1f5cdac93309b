"""The rule aggregate: from an experiment's parts to its tables."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rffcurves.config.experiment import Settings
from rffcurves.core.quantities import ERRORS, GRID, QUANTITIES
from rffcurves.numerics.samples import Array
from rffcurves.pipeline.plan import AXES, Part, grid
from rffcurves.pipeline.provenance import provenance
from rffcurves.store.arrays import Arrays, read_arrays
from rffcurves.store.results import write_result

Parts = list[tuple[Arrays, dict[str, Any]]]


def aggregate(name: str, settings: Settings, paths: list[str], curves_path: str) -> None:
    parts = [read_arrays(path) for path in paths]
    curves, runs = _curves(settings, parts) if settings["kind"] == "curves" else _study(parts)
    record = provenance(name, settings, [notes for _, notes in parts])
    write_result(Path(curves_path).parent, curves, runs, record)


def pooled_sem(values: Array, draws: int) -> Array:
    """The standard error of a mean over runs (the first axis), given the data draws.

    The theory shares those draws, so only the spread within them separates it from this mean.
    With one run a draw the spread between draws has to stand in, and with one run there is none.
    """
    if len(values) == 1:
        return np.full(values.shape[1:], np.nan)
    groups = draws if len(values) > draws else 1
    within = values.reshape(-1, groups, *values.shape[1:]).var(axis=0, ddof=1)
    return np.asarray(np.sqrt(within.mean(axis=0) / len(values)))


def variance_by_run(outputs: Array, draws: int) -> Array:
    """Jackknife pseudo-values of the test variance, one for each run.

    Their mean is the unbiased variance over W within a data draw, and their spread gives its error.
    """
    by_draw = outputs.reshape(-1, draws, *outputs.shape[1:])
    count = len(by_draw)
    deviation = np.mean((by_draw - by_draw.mean(axis=0)) ** 2, axis=-1)
    pseudo = (count * deviation - deviation.sum(axis=0) / (count - 1)) / (count - 2)
    return np.asarray(pseudo.reshape(outputs.shape[:-1]))


def _gather(settings: Settings, parts: Parts) -> dict[str, Arrays]:
    """Put the blocks together, as source → column → (draws or runs, noise, N, λ)."""
    shape = tuple(map(len, grid(settings)))
    sources: dict[str, Arrays] = {source: {} for source in settings["sources"]}
    for arrays, notes in parts:
        part = Part(**notes["part"])
        count = settings["runs" if part.runs else "data_draws"]
        at: Any = (list(part.runs) or [part.index], *(slice(*span) for span in part.block))
        for key, values in arrays.items():
            source, name = key.split("/")
            if name not in sources[source]:
                sources[source][name] = np.full((count, *shape, *values.shape[4:]), np.nan)
            sources[source][name][at] = values
    return sources


def _curves(settings: Settings, parts: Parts) -> tuple[pd.DataFrame, pd.DataFrame]:
    draws = settings["data_draws"]
    points = pd.MultiIndex.from_product(grid(settings), names=AXES).to_frame(index=False)
    points = points.assign(ratio=points["n_frequencies"] / settings["n_train"])[list(GRID)]
    frames, runs = [], pd.DataFrame(columns=["data_draw", "run", *GRID, *ERRORS])
    for source, columns in _gather(settings, parts).items():
        if "outputs" in columns:
            columns["test_variance"] = variance_by_run(columns.pop("outputs"), draws)
            columns["test_bias_squared"] = columns["test_mse"] - columns["test_variance"]
        means = {name: values.mean(axis=0).ravel() for name, values in columns.items()}
        frame = points.assign(source=source, **means)
        if source == "simulation":
            sems = {f"{k}_sem": pooled_sem(v, draws).ravel() for k, v in columns.items()}
            frame = frame.assign(runs=settings["runs"], **sems)
            run = np.repeat(np.arange(settings["runs"]), len(points))
            runs = pd.concat([points] * settings["runs"], ignore_index=True).assign(
                **{name: columns[name].ravel() for name in ERRORS if name in columns}
            )
            runs.insert(0, "run", run)
            runs.insert(0, "data_draw", run % draws)
        frames.append(frame)
    curves = pd.concat(frames, ignore_index=True)
    order = ["source", *GRID, *QUANTITIES, "runs", *(f"{name}_sem" for name in QUANTITIES)]
    return curves[[name for name in order if name in curves]], runs


def _study(parts: Parts) -> tuple[pd.DataFrame, pd.DataFrame]:
    def table(prefix: str) -> pd.DataFrame:
        return pd.concat(
            pd.DataFrame({k.removeprefix(prefix): v for k, v in arrays.items() if prefix in k})
            for arrays, _ in parts
        )

    return table("curves/"), table("runs/")
