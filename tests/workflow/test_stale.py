"""Whatever happened before a run, it leaves the outputs of a fresh build."""

import json
import os
import shutil
import time
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from runner import SMALL, configure, copy_checkout, outputs, snakemake, tables

pytestmark = pytest.mark.slow
OWN = {"dataset": "own.csv", "target": "y", "n_train": 20, "n_test": 10, "n_frequencies": [4, 30]}
TARGET = "results/curves.csv"


def write_inputs(folder, edited):
    """Write the config, the data and the code, each as it is or with its edit."""
    keys = {"penalty": 2 if "penalty" in edited else 0.1, "runs": 1 + ("runs" in edited)}
    keys |= {"data_draws": 1, "dense": "ratio" if "dense" in edited else None}
    configure(folder, {"own": OWN | keys}, seed=int("seed" in edited))
    rows = np.random.default_rng(int("data" in edited)).normal(size=(40, 4))
    pd.DataFrame(rows, columns=list("abcy")).to_csv(folder / "own.csv", index=False)
    streams = folder / "src/rffcurves/base/streams.py"
    old, new = ("DRAW = 2\n", "DRAW = 77\n")[:: 1 if "code" in edited else -1]
    streams.write_text(streams.read_text("utf-8").replace(old, new), "utf-8")
    assert new in streams.read_text("utf-8")
    for path in (folder / "own.csv", streams):
        os.utime(path, (0, 0))  # No time stamp gives an edit away.


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """Return a checkout that was built once, with the given edits."""

    @cache
    def build(edited):
        write_inputs(folder := copy_checkout(tmp_path_factory.mktemp("fresh")), edited)
        snakemake(folder, TARGET, cwd=folder)
        return folder

    return build


EDITS = st.tuples(
    st.just("edit"), st.sampled_from(["penalty", "runs", "dense", "seed", "data", "code"])
)
PATHS = [
    ".snakemake",
    "results/_work",
    "results/own",
    "results/own/runs.csv",
    "results/own/dense.csv",
]
DELETIONS = st.tuples(st.just("delete"), st.sampled_from([*PATHS, "results/own/provenance.json"]))
FORGET = ("delete", ".snakemake")


def test_an_edit_of_the_code_or_the_data_is_noticed_without_snakemakes_records(fresh, tmp_path):
    code, data = [FORGET, ("edit", "code")], [FORGET, ("edit", "data")]
    play([code, code, data], fresh, tmp_path)


@settings(
    max_examples=3, phases=[Phase.explicit, Phase.generate], suppress_health_check=[*HealthCheck]
)
@given(st.lists(st.lists(EDITS | DELETIONS, min_size=2, max_size=4), min_size=2, max_size=3))
@example([[FORGET, ("edit", "penalty")], [FORGET, ("edit", "runs"), ("delete", "results/own")]])
def test_after_any_edits_deletions_and_runs_the_tables_are_those_of_a_fresh_build(
    fresh, tmp_path_factory, rounds
):
    play(rounds, fresh, tmp_path_factory.mktemp("stale"))


def play(rounds, fresh, folder):
    """Start from a built checkout. After each round of actions, run, and check the tables."""
    shutil.copytree(fresh(edited := frozenset()), folder, dirs_exist_ok=True)
    for actions in rounds:
        for action, what in actions:
            if action == "edit":
                edited ^= {what}
            elif (folder / what).is_dir():
                shutil.rmtree(folder / what)
            else:
                (folder / what).unlink(missing_ok=True)
        write_inputs(folder, edited)
        snakemake(folder, TARGET, cwd=folder)
        assert tables(folder) == tables(fresh(edited))


def test_a_figure_follows_its_plot_and_style_without_snakemakes_records(built, copy):
    def figure(**changes):
        shutil.rmtree(copy / ".snakemake")
        snakemake(configure(copy, {"small": SMALL | changes}), "figures/small.png")
        return (copy / "figures/small.png").read_bytes()

    original, ahead = outputs(built)["figures/small.png"], time.time() + 3600
    for path in copy.rglob("*small*"):
        os.utime(path, (ahead, ahead))  # As if from a machine whose clock is ahead.
    assert figure(plot={"y": "train_mse"}) != original
    assert figure() == original
    (copy / "matplotlibrc").write_text("font.size: 12\n")
    assert figure() != original


def test_results_alone_are_enough_and_an_edited_table_is_rebuilt(built, copy):
    shutil.rmtree(copy / ".snakemake")
    assert "Nothing to be done" in snakemake(copy)
    with (copy / "results/small/draws.csv").open("a") as table:
        table.write("theory\n")
    snakemake(copy)
    assert outputs(copy) == outputs(built)


def test_a_dry_run_under_other_settings_loses_nothing(built, copy):
    assert "rule aggregate" in snakemake(copy, "--dry-run", "--config", "seed=1")
    assert outputs(copy) == outputs(built) and "Nothing to be done" in snakemake(copy)


def test_a_newer_format_is_neither_read_nor_replaced(copy):
    path = copy / "results/small/provenance.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format": 99}))
    before, output = outputs(copy), snakemake(copy, fails=True)
    assert "format 99, which is newer" in output and "Traceback" not in output
    assert outputs(copy) == before
