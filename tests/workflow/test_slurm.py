"""Both profiles on a real Slurm."""

import os
import re
import shutil
import sys

import pytest

from runner import configure, copy_checkout, tables
from slurm_cluster import slurm_cluster, what_is_missing

# This Slurm has no accounting, and nobody else to be polite to.
OPTIONS = {
    "slurm": ["--slurm-status-command=squeue", "--slurm-init-seconds-before-status-checks=1"],
    "generic": [],
}
SETTINGS = {"slurm": ("slurm_account", "slurm_partition"), "generic": ("account", "partition")}


@pytest.fixture(scope="module")
def cluster():
    if missing := what_is_missing():
        (pytest.fail if os.environ.get("RFFCURVES_REQUIRE_SLURM") else pytest.skip)(
            f"needs {missing}"
        )
    with slurm_cluster() as running:
        yield running


def memory_and_time(request):
    return [int(re.search(f"{flag}(\\d+)", request)[1]) for flag in ("--mem[= ]", " -t ")]


@pytest.mark.parametrize("profile", ["slurm", "generic"])
def test_a_cluster_gives_the_local_tables_though_a_job_is_killed(profile, cluster, built, tmp_path):
    checkout = configure(copy_checkout(tmp_path / "mon dépôt"))
    with (checkout / "src/rffcurves/pipeline/compute.py").open("a") as code:
        code.write("\nimport os\nopen(f'ran.{os.environ[\"SLURM_JOB_ID\"]}', 'w').close()\n")
    requests = cluster.folder / "requests"
    shutil.rmtree(requests, ignore_errors=True)
    requests.mkdir()
    (cluster.folder / "starve").touch()

    account, partition = SETTINGS[profile]
    words = [
        sys.executable,
        "-m",
        "snakemake",
        "--profile",
        f"profiles/{profile}",
        *OPTIONS[profile],
    ]
    words += ["--configfile", "mine.yaml", "--seconds-between-status-checks=1", "--latency-wait=2"]
    words += ["--default-resources", f"{account}=lab", f"{partition}=mine"]
    cluster.run(words, cwd=checkout)

    assert tables(checkout) == tables(built)
    assert len(list(checkout.glob("ran.*"))) >= 4, "the nodes should run this checkout's code"
    asked = [path.read_text() for path in requests.iterdir()]
    assert len(asked) == 5, "two theory jobs, two simulations and a retry; the rest is local"
    assert [text for text in asked if "-p mine" in text and "-A lab" in text] == asked
    starved = memory_and_time((cluster.folder / "starved").read_text())
    assert [2 * amount for amount in starved] in map(memory_and_time, asked)
