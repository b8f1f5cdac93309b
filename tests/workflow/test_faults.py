"""What goes wrong around a run ends in a clear message or a recovery, never in a wrong table."""

import os
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest

from mirror_server import serve_mirror
from runner import (
    ENVIRONMENT,
    LARGE,
    ROOT,
    SMALL,
    command,
    configure,
    linux_only,
    outputs,
    peak_megabytes,
    snakemake,
    ulimit,
)

pytestmark = pytest.mark.slow
STAGES = ("fetch", "prepare", "theory", "simulate", "aggregate", "plot", "report")


def kill_during(rule, folder, delay):
    """Start a run, and SIGKILL it and its jobs `delay` seconds after `rule` has started."""
    settings = {"stderr": subprocess.PIPE, "start_new_session": True, "text": True}
    with subprocess.Popen(command(folder, cores=1), cwd=ROOT, env=ENVIRONMENT, **settings) as run:
        assert any(f"rule {rule}:" in line for line in run.stderr), f"{rule} never started"
        time.sleep(delay)
        os.killpg(run.pid, signal.SIGKILL)


def test_a_run_that_is_killed_at_every_stage_resumes_to_the_same_bytes(built, tmp_path):
    configure(tmp_path)
    for rule in STAGES:
        kill_during(rule, tmp_path, delay=0.1)
        assert outputs(tmp_path).items() <= outputs(built).items()
        snakemake(tmp_path, "--unlock")
    snakemake(tmp_path)
    assert outputs(tmp_path) == outputs(built)


@pytest.mark.parametrize(("rule", "size"), [("fetch", 1_000_000), ("plot", 40_000)])
def test_a_run_that_cannot_write_says_so_and_resumes(rule, size, built, copy):
    fill_the_disk = ulimit("FSIZE", size)
    output = snakemake(copy, "--forcerun", rule, fails=True, preexec_fn=fill_the_disk)
    assert "Free some disk space" in output and "Traceback" not in output
    assert not list(copy.rglob("*.partial"))
    snakemake(copy)
    assert outputs(copy) == outputs(built)


@pytest.mark.parametrize(
    ("pattern", "reader"),
    [
        ("_work/_images/*.npz", "prepare"),
        ("_work/_pools/*.npz", "theory"),
        ("_work/small/simulate.*.npz", "aggregate"),
    ],
)
def test_a_damaged_file_is_noticed(pattern, reader, built, copy):
    path = next((copy / "results").glob(pattern))
    content, times = bytearray(path.read_bytes()), path.stat()
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    output = snakemake(copy, "--forcerun", reader, fails=True)
    assert f"{path.name} is damaged" in output and "Traceback" not in output
    path.unlink()
    snakemake(copy)
    assert outputs(copy) == outputs(built)


def test_when_every_mirror_fails(tmp_path):
    with serve_mirror({}) as mirror:
        urls = [mirror.url("403"), mirror.url("404")]
        configure(tmp_path, data_source="download", mirrors={"mnist": urls})
        output = snakemake(tmp_path, fails=True, env=ENVIRONMENT | {"no_proxy": "127.0.0.1"})
    assert all(word in output for word in (*urls, "data_dir")) and "Traceback" not in output


@linux_only
def test_memory_is_checked_by_the_job_and_not_by_the_login_node(tmp_path):
    cap = ulimit("AS", 3 * 10**9)
    huge = {"classes": "all", "n_train": 20_000, "sources": ["theory"], "data_draws": 1}
    configure(tmp_path, {"huge": SMALL | huge})
    snakemake(tmp_path, "--dry-run", preexec_fn=cap)
    output = snakemake(tmp_path, fails=True, preexec_fn=cap)
    assert "needs about" in output and "iterative" in output and "Traceback" not in output


def test_a_job_that_is_given_too_little_names_its_mem_mb(copy):
    words = ["--forcerun", "theory", "--set-resources", "theory:mem_mb=10"]
    output = snakemake(copy, *words, fails=True)
    assert "--set-resources theory:mem_mb=" in output and "Traceback" not in output


def test_a_job_keeps_to_its_mem_mb(tmp_path):
    target = "results/large/curves.csv"
    snakemake(free := configure(tmp_path / "free", {"large": LARGE}), target, cores=1, warm=False)
    words = [target, "--set-resources", "theory:mem_mb=620"]
    snakemake(held := configure(tmp_path / "held", {"large": LARGE}), *words, cores=1, warm=False)
    assert peak_megabytes(held, "theory") <= 620 < peak_megabytes(free, "theory")
    errors = [pd.read_csv(folder / target)["test_mse"] for folder in (free, held)]
    np.testing.assert_allclose(*errors, rtol=1e-3)
