"""The memory and cores that we count on, on machines that are made up from their manuals."""

import os
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from rffcurves import InputError, theory_curves
from rffcurves.base import machine as memory
from rffcurves.base.machine import available_memory, held_to, usable_cores
from runner import ROOT, linux_only, run

GB, OURS = 10**9, 10**8


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """64 cores, 30 GB free and no limit. Call it with a process's groups and their files."""
    for name in list(os.environ):
        if name.startswith(("SLURM_", "RFFCURVES_MEMORY", "VECLIB_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "resident_memory", lambda: OURS)
    state = SimpleNamespace(total=32 * GB, available=30 * GB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: state)
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)

    def write(membership, files):
        for name, content in ({"membership": membership} | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


V1, V2 = "5:cpu,cpuacct:/job/step\n4:memory:/job/step\n0::/", "0::/job/step"
FULL = {"job/memory.max": 4 * GB, "job/memory.current": 39 * GB // 10, "job/step/memory.max": "max"}
OLD = {"memory/job/memory.limit_in_bytes": 4 * GB, "memory/job/memory.usage_in_bytes": 3 * GB}


@pytest.mark.parametrize(
    ("membership", "files", "gigabytes"),
    [
        (V2, {"job/step/memory.max": "max", "job/step/memory.current": GB}, 30),
        (V2, FULL, 0.1),
        (V2, FULL | {"job/memory.stat": f"active_file {GB}\ninactive_file {GB}\nshmem 77"}, 2.1),
        (V2, {"job/step/memory.high": 2 * GB, "job/step/memory.current": GB}, 1),
        (V2, {"job/step/memory.high": GB, "job/step/memory.current": 2 * GB}, 0),
        (V1, OLD, 1),
        (V1, OLD | {"memory/job/memory.stat": f"inactive_file 5\ntotal_inactive_file {GB}"}, 2),
        (V1, OLD | {"memory/job/memory.limit_in_bytes": 9223372036854771712}, 30),
        # Docker mounts the container's own group as the root, under whatever name.
        ("4:memory:/docker/3f", {name.replace("job/", ""): OLD[name] for name in OLD}, 1),
    ],
)
def test_a_control_group_leaves_what_its_members_do_not_use(machine, membership, files, gigabytes):
    machine(membership, files)
    assert available_memory() == pytest.approx(gigabytes * GB)


def test_the_library_refuses_what_a_control_group_cannot_hold(machine):
    rows = np.random.default_rng(0).normal(size=(100, 30))
    machine(V2, FULL)
    theory_curves(rows, rows[:, 0], n_frequencies=200, penalty=1, gamma=0.02)
    machine(V2, FULL | {"job/memory.current": 4 * GB - 1000})
    with pytest.raises(MemoryError, match=r"needs about .*RFFCURVES_MEMORY_GB"):
        theory_curves(rows, rows[:, 0], n_frequencies=200, penalty=1, gamma=0.02)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"SLURM_MEM_PER_NODE": "4096"}, 2**32 - OURS),
        ({"SLURM_MEM_PER_CPU": "1024", "SLURM_CPUS_ON_NODE": "4"}, 2**32 - OURS),
        *[({"SLURM_MEM_PER_NODE": x}, 2**32 - OURS) for x in ("4G", "4gb", "4096M", "4194304K")],
        ({"SLURM_MEM_PER_CPU": "0.5G", "SLURM_CPUS_ON_NODE": "8"}, 2**32 - OURS),
        ({"SLURM_MEM_PER_NODE": "UNLIMITED", "SLURM_CPUS_ON_NODE": "4(x2)"}, 30 * GB),
        ({"SLURM_MEM_PER_NODE": "0"}, 30 * GB),
        ({"RFFCURVES_MEMORY_GB": "1.5"}, 1.5 * GB - OURS),
        ({"RFFCURVES_MEMORY_GB": "50", "SLURM_MEM_PER_NODE": "100"}, 50 * GB - OURS),
        ({"RFFCURVES_MEMORY_GB": ""}, 30 * GB),
    ],
)
def test_memory_that_the_environment_states(variables, expected, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert available_memory() == expected


@pytest.mark.parametrize("text", ["4GB", "1,5", "0", "-1", "nan", "inf"])
def test_a_bad_override_is_named(text, monkeypatch):
    monkeypatch.setenv("RFFCURVES_MEMORY_GB", text)
    with pytest.raises(InputError, match=r"RFFCURVES_MEMORY_GB is .* such as 4"):
        available_memory()


def test_allowances_nest_and_end():
    with held_to(GB), held_to(2 * GB):
        assert available_memory() == GB - OURS
    assert available_memory() == 30 * GB


def test_a_mac_can_spare_half_its_memory(monkeypatch):
    state = SimpleNamespace(total=8 * GB, available=2 * GB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: state)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert available_memory() == 4 * GB - OURS


@linux_only
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_what_is_left_under_a_ulimit_can_be_allocated_and_no_more(kind):
    program = f"""if True:
        import resource, unittest, numpy as np
        from rffcurves.base.machine import available_memory
        resource.setrlimit(resource.{kind}, (10**9, 10**9))
        np.empty(int(0.95 * available_memory()), np.uint8)
        unittest.TestCase().assertRaises(MemoryError, np.empty, int(1.05 * available_memory()), 'B')
    """
    run([sys.executable, "-c", program], cwd=ROOT / "src")


@linux_only
def test_the_peak_is_a_processs_own():
    ballast = np.ones(25_000_000)
    program = "from rffcurves.base.machine import *; b'1' * 50_000_000; print(peak_memory())"
    assert 5e7 < float(run([sys.executable, "-c", program], cwd=ROOT / "src")) < ballast.nbytes


@linux_only
def test_a_system_that_keeps_no_peak(tmp_path, monkeypatch):
    (tmp_path / "status").write_text("Name:\tpython\nVmSize:\t9000 kB\nVmRSS:\t5000 kB\n")
    monkeypatch.setattr(memory, "Path", lambda _: tmp_path / "status")
    assert memory.peak_memory() == OURS


@pytest.mark.parametrize(("allocated", "cores"), [("6", 6), ("100", 64), ("4(x2)", 64), ("", 64)])
def test_slurm_can_only_lower_the_cores(allocated, cores, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", allocated)
    assert usable_cores() == cores


def test_a_blas_that_cannot_be_seen_gets_the_cores(monkeypatch):
    monkeypatch.setattr(memory, "threadpool_info", list)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "6")
    assert memory.budget_at_hand().threads == 6
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "2")
    assert memory.budget_at_hand().threads == 2
