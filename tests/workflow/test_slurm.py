"""Both profiles on a real Slurm."""

import os
import re
import shutil
import sys

import pytest

from runner import LARGE, SMALL, command, configure, copy_checkout, peak_megabytes, tables
from slurm_cluster import slurm_cluster, what_is_missing

pytestmark = pytest.mark.slow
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


def on_cluster(cluster, profile, checkout, *more):
    account, partition = SETTINGS[profile]
    words = [sys.executable, "-m", "snakemake", "--profile", f"profiles/{profile}", *more]
    words += ["--configfile", "mine.yaml", "--seconds-between-status-checks=1", "--latency-wait=2"]
    words += [*OPTIONS[profile], "--default-resources", f"{account}=lab", f"{partition}=mine"]
    cluster.run(words, cwd=checkout)


@pytest.mark.parametrize("profile", ["slurm", "generic"])
def test_a_cluster_gives_the_local_tables_though_a_job_is_killed(profile, cluster, built, tmp_path):
    checkout = configure(copy_checkout(tmp_path / "mon dépôt"))
    with (checkout / "src/rffcurves/pipeline/compute.py").open("a") as code:
        code.write("\nimport os\nopen(f'ran.{os.environ[\"SLURM_JOB_ID\"]}', 'w').close()\n")
    requests = cluster.folder / "requests"
    shutil.rmtree(requests, ignore_errors=True)
    requests.mkdir()
    (cluster.folder / "starve").touch()

    on_cluster(cluster, profile, checkout)

    assert tables(checkout) == tables(built)
    assert len(list(checkout.glob("ran.*"))) >= 2, "the nodes should run this checkout's code"
    asked = [path.read_text() for path in requests.iterdir()]
    assert len(asked) == 3, "a theory job, a simulation and a retry; the rest is local"
    assert [text for text in asked if "-p mine" in text and "-A lab" in text] == asked
    starved = memory_and_time((cluster.folder / "starved").read_text())
    assert [2 * amount for amount in starved] in map(memory_and_time, asked)


def test_an_iterative_ten_class_experiment_and_a_sweep_in_one_figure(cluster, tmp_path):
    ten = {"classes": "all", "n_train": 300, "test_split": "test", "method": "iterative"}
    sweep = {"n_train": [30, 60, 90], "label_noise": [0, 0.2]}
    experiments = {
        "ten": SMALL | ten | {"penalty": [0.01, 1], "plot": {"y": "test_error_rate"}},
        "swept": SMALL | {"sweep": sweep, "plot": {"x": "n_train", "lines": "label_noise"}},
    }
    words = ["--config", "seed=2", "experiments={swept: {n_frequencies: 30, penalty: [1e-3, 1]}}"]
    checkout = configure(copy_checkout(tmp_path / "cluster"), experiments)
    on_cluster(cluster, "slurm", checkout, *words)
    local = configure(tmp_path / "local", experiments)
    cluster.run(command(local, *words), cwd=checkout)

    assert tables(checkout) == tables(local)
    assert b"test_mse_uncertainty" in tables(checkout)["results/ten/curves.csv"]
    assert {path.name for path in checkout.glob("figures/*.png")} == {"ten.png", "swept.png"}


@pytest.mark.parametrize(("profile", "snakemakes"), [("slurm", 2), ("generic", 1)])
def test_a_job_keeps_to_less_memory_than_it_asked_for(profile, snakemakes, cluster, tmp_path):
    """This Slurm kills a job that goes over its memory, and we allow no retry.

    The job refuses under about 530 MB of its own. Each Snakemake that starts it takes 165 more.
    """
    checkout = configure(copy_checkout(tmp_path / "cluster"), {"large": LARGE})
    mem_mb = 600 + 165 * snakemakes
    words = ["results/curves.csv", "--retries=0", "--set-resources", f"theory:mem_mb={mem_mb}"]
    on_cluster(cluster, profile, checkout, *words, "--max-threads=1")
    assert peak_megabytes(checkout, "theory") < 650, "Snakemake needs room beside it"
