"""The generic profile's script, against stand-ins for the schedulers that we cannot run."""

import sys

import pytest

from runner import ROOT, run

SCRIPT = [sys.executable, ROOT / "profiles/generic/bin/rffcurves_scheduler.py"]
JOB = (
    '# properties = {"threads": 2, "resources": {"mem_mb": 900, "runtime": 7, "account": "lab"}}\n'
)


@pytest.mark.parametrize(
    ("answers", "request_words"),
    [
        (
            {"qsub": "41.server", "qstat": "41.server me"},
            "nodes=1:ppn=2,mem=900mb,walltime=420 -A lab",
        ),
        (
            {"qconf": "", "qsub": "41", "qstat": "  41 0.5"},
            "smp 2 -l mem_free=900M -l h_rt=420 -P lab",
        ),
        ({"bsub": "Job <41> is submitted", "bjobs": "41 me RUN"}, "rusage[mem=900MB] -W 7 -P lab"),
    ],
)
def test_submit_and_status(answers, request_words, tmp_path):
    for name, answer in answers.items():
        (tmp_path / name).write_text(f"#!/bin/sh\necho \"$*\" >> asked\necho '{answer}'\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "job.sh").write_text(JOB)
    where = {"cwd": tmp_path, "env": {"PATH": str(tmp_path), "USER": "me"}}
    assert run([*SCRIPT, "submit", "job.sh"], **where) == "41\n"
    asked = (tmp_path / "asked").read_text()
    assert request_words in asked and "-q" not in asked
    assert run([*SCRIPT, "status", "41"], **where) == "running\n"
    assert run([*SCRIPT, "status", "4"], **where) == "success\n"


def test_without_a_scheduler(tmp_path):
    assert "login node" in run([*SCRIPT, "status", "1"], env={"PATH": str(tmp_path)}, fails=True)
