"""Results with the settings of a shipped experiment, and values that a test makes up."""

from collections import defaultdict
from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd

from experiments import define
from rffcurves.config.load import load_config
from rffcurves.experiments.setups import Curves
from rffcurves.pipeline.aggregate import curves_tables
from rffcurves.pipeline.plan import Task
from rffcurves.pipeline.points import matched_points
from rffcurves.store.results import Result, csv_bytes

EXPERIMENTS = load_config().experiments
PROVENANCE = {"version": "1.2.3", "commit": None, "seed": 0, "data": {"source": "extract"}}


def result_of(experiment, tables):
    record = PROVENANCE | ({"changed": True} if experiment.is_changed else {})
    if experiment.published:
        record["published"] = asdict(experiment.published)
        points = matched_points(experiment.published, experiment.members)
        tables = tables | {"published": points.replace({"skip": {"": None}})}
    return Result(experiment.name, experiment.members, tables, csv_bytes(tables["curves"]), record)


def changed(name, **changes):
    """Return a shipped experiment, with some keys overridden as a user's config would."""
    return define(changes, name) if changes else EXPERIMENTS[name]


def made_up(name, columns, **changes):
    """`columns(at)` gives one run or draw: `at` has source, index, n, ratio, penalty and swept."""
    experiment = changed(name, **changes)
    parts = defaultdict(list)
    for member in experiment.members:
        done = list(_tasks(member.setup, member.swept, columns))
        for key, table in curves_tables(member.setup, done, None, False).items():
            parts[key].append(table.drop(columns="n_train").assign(**member.swept))
    return result_of(experiment, {k: pd.concat(v, ignore_index=True) for k, v in parts.items()})


def _tasks(setup: Curves, swept, columns):
    for source in setup.sources:
        simulated = source == "simulation"
        grid = setup.simulated_grid if simulated else setup.predicted_grid
        ratio = np.array(grid.n_frequencies)[:, None] / setup.n_train
        where = {"n": setup.n_train, "ratio": ratio, "penalty": np.array(grid.penalty)}
        for index in range(setup.runs if simulated else setup.data_draws):
            at = SimpleNamespace(source=source, index=index, swept=swept, **where)
            values = {"train_mse": 1.0, "test_mse": 1.0} | columns(at)
            arrays = {
                f"{source}/{k}": np.broadcast_to(v, (1, *grid.shape)) for k, v in values.items()
            }
            yield Task(0, index, runs=(index,) * simulated), arrays


def near_published(name, factor, **changes):
    """Return a result with the published values times `factor(at)`, where there are any."""
    names = ("train_mse", "test_mse", "test_error_rate", "train_error_rate", "coef_norm")
    result = made_up(name, lambda at: dict.fromkeys(names, factor(at)), **changes)
    points = result.tables["published"]
    axes = [key for key in ("source", "classes", "n_frequencies", "penalty") if key in points]
    theirs = points.set_index([*axes, "quantity"])["value"].unstack().reset_index()
    theirs["n_frequencies"] = theirs["n_frequencies"].astype(float)
    for key in result.tables.keys() - {"published"}:
        table = result.tables[key]
        rows = table.assign(source="simulation") if key == "runs" else table
        found = rows[axes].astype({"n_frequencies": float}).merge(theirs, how="left")
        for quantity in points["quantity"].unique():
            table[quantity] *= found[quantity].fillna(0.5).to_numpy()
    return replace(result, csv=csv_bytes(result.curves))
