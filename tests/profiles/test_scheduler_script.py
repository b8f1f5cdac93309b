"""The generic profile's script, against stand-ins that answer as each scheduler does."""

import ast
import json
import os
import shlex
import shutil
import subprocess
import sys
from importlib.util import module_from_spec, spec_from_file_location
from types import SimpleNamespace

import pytest

from runner import ROOT, run

BIN = ROOT / "profiles/generic/bin"
spec = spec_from_file_location("rffcurves_scheduler", BIN / "rffcurves_scheduler.py")
script = module_from_spec(spec)
spec.loader.exec_module(script)

BANNER = """\
-----------------------------------------------
   Welcome to Stampede3, café of 1,858 nodes
-----------------------------------------------
41 nodes are down until 2.30 pm.
--> Verifying valid submit host (login2)...OK
"""
# For each scheduler: the command that submits, how it accepts a job, and that job's id.
SUBMISSIONS = {
    "Slurm": ("sbatch", "41", "41"),
    "LSF": ("bsub", "Job <41> is submitted to default queue <normal>.", "41"),
    "SGE": ("qsub", "41", "41"),
    "PBS": ("qsub", "41.head-1.example", "41.head-1.example"),
}
STATUS_COMMANDS = {"Slurm": "squeue", "LSF": "bjobs", "SGE": "qstat", "PBS": "qstat"}
IN_HISTORY = "qstat: 41.head Job has finished, use -x or -H to obtain historical job information"


def sge_resources(**consumable):
    """What `qconf -sc` prints. As SGE ships, no memory is consumable."""
    rows = [
        f"{name:20}{name:11}MEMORY      <=    YES         {kind:11}0        0"
        for name, kind in ({"h_vmem": "NO", "mem_free": "NO"} | consumable).items()
    ]
    head = (
        "#name               shortcut   type        relop requestable consumable default  urgency"
    )
    slots = "slots               s          INT         <=    YES         YES        1        1000"
    return "\n".join([head, *rows, slots])


def sge_queue(states):
    """What `qstat -xml` prints."""
    jobs = "".join(
        f'<job_list state="pending">\n<JB_job_number>{number}</JB_job_number>\n'
        f"<JB_name>snakejob.theory.41.sh</JB_name>\n<state>{state}</state>\n</job_list>\n"
        for number, state in states.items()
    )
    return (
        "<?xml version='1.0'?>\n<job_info>\n<queue_info>\n</queue_info>\n"
        f"<job_info>\n{jobs}</job_info>\n</job_info>"
    )


def pbs_job(state, *more):
    """What `qstat -f` prints."""
    return "\n    ".join(["Job Id: 41.head", "Job_Name = snakejob", f"job_state = {state}", *more])


class Site:
    """A login node with one scheduler, whose commands all print a banner first."""

    def __init__(self, folder, scheduler):
        self.folder = folder
        command, accepted, _ = SUBMISSIONS[scheduler]
        self.install(command, accepted)
        if scheduler == "SGE":
            self.install("qconf", sge_resources())

    def install(self, command, *answers):
        """Give the answers in turn, and then repeat the last. An error is (text, exit status)."""
        lines = [
            "#!/bin/sh",
            f'echo "{command} $*" >> asked',
            'while read -r line; do echo "$line" >> read; done',
            f"printf %s {shlex.quote(BANNER)}",
        ]
        for turn, answer in enumerate(answers, 1):
            text, status, to = (answer, 0, "") if isinstance(answer, str) else (*answer, ">&2")
            say = f"echo {shlex.quote(text)} {to}; exit {status}"
            note = f"{command}.{turn}"
            lines += [say if turn == len(answers) else f"[ -e {note} ] || {{ : > {note}; {say}; }}"]
        (self.folder / command).write_text("\n".join([*lines, ""]), encoding="utf-8")
        (self.folder / command).chmod(0o755)

    def write_job(self, threads=2, commands="cd 'é'", **resources):
        job = {"threads": threads, "resources": {"mem_mb": 901, "runtime": 7} | resources}
        path = self.folder / "job.sh"
        path.write_text(
            f"#!/bin/sh\n# properties = {json.dumps(job)}\n{commands}\n", encoding="utf-8"
        )
        return str(path)

    @property
    def asked(self):
        return (self.folder / "asked").read_text(encoding="utf-8").splitlines()


@pytest.fixture
def site(scheduler, tmp_path, monkeypatch):
    folder = tmp_path / "mon dépôt"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(script, "PAUSES_IN_SECONDS", (0, 0))
    monkeypatch.setattr(script, "LATENCY_IN_SECONDS", 0)
    return Site(folder, scheduler)


@pytest.fixture
def call(capsys):
    def call(*arguments):
        script.main(list(arguments))
        return capsys.readouterr()

    return call


def error_of(*arguments):
    with pytest.raises(SystemExit) as caught:
        script.main(list(arguments))
    return caught.value.code


@pytest.mark.parametrize(
    ("scheduler", "words"),
    [
        ("Slurm", ["-c 2", "--mem=901 -t 7 -A lab"]),
        ("LSF", ["-n 2 -R span[hosts=1]", "-R rusage[mem=901MB/host] -W 7 -P lab"]),
        ("SGE", ["-pe smp 2 -l mem_free=901M -l h_rt=420 -P lab"]),
        ("PBS", ["-l nodes=1:ppn=2 -l mem=901mb -l walltime=420 -A lab"]),
    ],
)
def test_a_job_is_submitted_with_its_resources(scheduler, words, site, call):
    assert call("submit", site.write_job(account="lab")).out == SUBMISSIONS[scheduler][2] + "\n"
    assert all(part in site.asked[-1] for part in words)
    assert not {"-q", "-p"} & set(site.asked[-1].split())
    if scheduler == "LSF":
        assert (site.folder / "read").read_bytes() == (site.folder / "job.sh").read_bytes()
    else:
        assert site.asked[-1].endswith("mon dépôt/job.sh")


@pytest.mark.parametrize("scheduler", ["SGE"])
@pytest.mark.parametrize(
    ("consumable", "threads", "words"),
    [
        ({"mem_free": "YES"}, 2, "-pe smp 2 -l mem_free=451M -l"),
        ({"mem_free": "JOB"}, 2, "-pe smp 2 -l mem_free=901M -l"),
        ({"h_vmem": "YES", "scratch": "YES"}, 4, "-pe smp 4 -l h_vmem=226M -l"),
        ({"h_vmem": "YES", "m_mem_free": "YES"}, 1, "logs -l h_vmem=901M,m_mem_free=901M -l"),
    ],
)
def test_sge_is_asked_for_the_memory_that_it_reserves(consumable, threads, words, site, call):
    site.install("qconf", sge_resources(**consumable))
    call("submit", site.write_job(threads))
    assert words in site.asked[-1]


@pytest.mark.parametrize("scheduler", SUBMISSIONS)
def test_an_id_is_never_guessed(scheduler, site):
    command, accepted, _ = SUBMISSIONS[scheduler]
    for answer in ("Request 41 awaits approval", f"{accepted}\n{accepted.replace('41', '42')}"):
        site.install(command, answer)
        message = error_of("submit", site.write_job())
        assert "Cannot tell the job's id" in message and answer in message
    site.install(command, ("Project 41 has no hours left", 1))
    message = error_of("submit", site.write_job())
    assert "refused" in message and "no hours left" in message
    assert sum(line.startswith(command) for line in site.asked) == 3, "never submit twice"


@pytest.mark.parametrize(
    ("scheduler", "answers", "state"),
    [
        *[("Slurm", [f"41 {x}"], "running") for x in ("PENDING", "RUNNING", "COMPLETING")],
        *[("Slurm", [f"41 {x}"], "failed") for x in ("FAILED", "TIMEOUT", "OUT_OF_MEMORY")],
        ("Slurm", ["41 COMPLETED"], "success"),
        ("Slurm", ["41 REVOKED\n41 RUNNING"], "running"),
        ("Slurm", ["41 REVOKED\n41 TIMEOUT"], "failed"),
        *[("LSF", [f"41 {x}"], "running") for x in ("PEND", "RUN", "SSUSP", "WAIT", "UNKWN")],
        *[("LSF", [f"41 {x}"], "failed") for x in ("EXIT", "ZOMBI")],
        ("LSF", ["41 DONE"], "success"),
        *[("SGE", [sge_queue({4: "Eqw", 41: x})], "running") for x in ("qw", "hRwq", "r", "tS")],
        ("SGE", [sge_queue({41: "dr"})], "failed"),
        *[("PBS", [pbs_job(x)], "running") for x in "QHRE"],
        ("PBS", [pbs_job("C", "exit_status = 0")], "success"),
        ("PBS", [pbs_job("C", "exit_status = -11")], "failed"),
        ("PBS", [(IN_HISTORY, 35), pbs_job("F", "Exit_status = 0")], "success"),
        ("PBS", [(IN_HISTORY, 35), pbs_job("F", "Exit_status = 271")], "failed"),
    ],
)
def test_states(scheduler, answers, state, site, call):
    site.install(STATUS_COMMANDS[scheduler], *answers)
    assert call("status", "41").out == state + "\n"
    assert ["-x" in line.split() for line in site.asked] == [False, True][: len(answers)]


@pytest.mark.parametrize(
    ("scheduler", "answer", "with_no_note"),
    [
        ("Slurm", ("slurm_load_jobs error: Invalid job id specified", 1), "failed"),
        ("Slurm", "41 REVOKED", "running"),
        *[("LSF", ("Job <41> is not found", status), "failed") for status in (0, 255)],
        ("SGE", sge_queue({4: "r", 410: "r"}), "failed"),
        ("SGE", sge_queue({}), "failed"),
        ("PBS", ("qstat: Unknown Job Id 41.head", 153), "failed"),
        ("PBS", ("qstat: Unknown Job Id Error 41.head", 153), "failed"),
        ("PBS", pbs_job("F", "substate = 91"), "failed"),
        ("PBS", pbs_job("M", "substate = 94"), "running"),
        ("PBS", pbs_job("M", "substate = 92"), "failed"),
    ],
)
def test_where_the_scheduler_cannot_say_the_job_does(scheduler, answer, with_no_note, site, call):
    site.install(STATUS_COMMANDS[scheduler], answer)
    # Each turn gets the same id, so the first one's success must not count for the others.
    for commands, exit_status, state in (
        ("cd .. && true && exit 0 || exit 1", 0, "success"),
        ("cd .. && false && exit 0 || exit 1", 1, "failed"),
        ("kill $$", -15, with_no_note),
    ):
        job = call("submit", path := site.write_job(commands=commands)).out.strip()
        assert call("status", job).out == with_no_note + "\n", "it has not run"
        assert subprocess.run(["/bin/sh", path], cwd=site.folder.parent).returncode == exit_status
        assert call("status", job).out == state + "\n"


@pytest.mark.parametrize("scheduler", ["SGE"])
def test_a_note_may_be_slow_to_appear(site, call, monkeypatch):
    site.install("qstat", sge_queue({}))
    call("submit", path := site.write_job(commands="true"))
    monkeypatch.setattr(script, "LATENCY_IN_SECONDS", 60)
    late = SimpleNamespace(monotonic=lambda: 0, sleep=lambda wait: wait and run(["/bin/sh", path]))
    monkeypatch.setattr(script, "time", late)
    assert call("status", "41").out == "success\n"


@pytest.mark.parametrize("scheduler", ["SGE"])
def test_snakemake_gets_one_thread_on_the_node_and_directives_stay_on_top(site, call):
    call("submit", path := site.write_job(8, "#$ -l gpu\necho $OPENBLAS_NUM_THREADS"))
    assert run(["/bin/sh", path], env={"OPENBLAS_NUM_THREADS": "64"}) == "1\n"
    assert (site.folder / "job.sh").read_text(encoding="utf-8").splitlines()[2] == "#$ -l gpu"


@pytest.mark.parametrize("scheduler", ["SGE"])
def test_a_job_that_sge_cannot_start_is_explained_and_deleted(site, call):
    reason = "error reason    1:      can't chdir to /home/me: No such file or directory"
    site.install("qstat", sge_queue({41: "Eqw"}), f"job_number:   41\n{reason}")
    site.install("qdel", "me has deleted job 41")
    printed = call("status", "41")
    assert printed.out == "failed\n" and reason in printed.err
    assert site.asked[-1] == "qdel 41"


@pytest.mark.parametrize(
    ("scheduler", "answer"),
    [
        *[(scheduler, "") for scheduler in SUBMISSIONS],
        ("Slurm", "41 DREAMING"),
        ("Slurm", "410 RUNNING"),
        ("LSF", "41 DREAMING"),
        ("LSF", "41 RUN\n41 DONE"),
        ("SGE", sge_queue({41: "x"})),
        ("SGE", sge_queue({4: "r"}).removesuffix("</job_info>")),
        ("PBS", pbs_job("Z")),
    ],
)
def test_a_state_is_never_guessed(scheduler, answer, site):
    site.install(STATUS_COMMANDS[scheduler], answer)
    message = error_of("status", "41")
    assert "not one that rffcurves understands" in message
    assert answer.strip() in message and "Stampede3" in message


@pytest.mark.parametrize(
    ("scheduler", "failure", "running"),
    [
        ("Slurm", "slurm_load_jobs error: Unable to contact slurm controller", "41 RUNNING"),
        ("LSF", "LSF is down. Please wait ...", "41 RUN"),
        ("SGE", "error: commlib error: got select error", sge_queue({41: "r"})),
        ("PBS", "qstat: cannot connect to server head (errno=111)", pbs_job("R")),
    ],
)
def test_a_scheduler_may_fail_for_a_while_but_not_for_ever(scheduler, failure, running, site, call):
    site.install(STATUS_COMMANDS[scheduler], (failure, 1), (failure, 1), running)
    assert call("status", "41").out == "running\n"
    site.install(STATUS_COMMANDS[scheduler], (failure, 1))
    assert failure in error_of("status", "41")


@pytest.mark.parametrize("scheduler", ["LSF"])
def test_a_command_that_hangs_or_is_absent(site, monkeypatch):
    assert "Cannot run bjobs" in error_of("status", "41")
    site.install("bjobs", "")
    (site.folder / "bjobs").write_text("#!/bin/sh\nexec /bin/sleep 60\n")
    monkeypatch.setattr(script, "TIMEOUT_IN_SECONDS", 0.05)
    assert "no answer within" in error_of("status", "41")


@pytest.mark.parametrize("scheduler", ["Slurm"])
def test_a_job_on_another_slurm_cluster_is_followed_there(site, call):
    site.install("sbatch", "41;north")
    site.install("squeue", "CLUSTER: north\n41 RUNNING")
    site.install("scancel", "")
    job = call("submit", site.write_job()).out.strip()
    assert call("status", job).out == "running\n"
    call("cancel", job)
    assert [line.endswith(" 41 --clusters=north") for line in site.asked] == [False, True, True]


def find_python(name):
    """Return the program behind `name`, which may be a version manager's stub, or None."""
    if not shutil.which(name):
        return None
    words = [name, "-c", "import sys; print(sys.executable)"]
    return subprocess.run(words, capture_output=True, text=True).stdout.strip() or None


@pytest.mark.parametrize("python", [sys.executable, find_python("python3.6")], ids=["ours", "3.6"])
@pytest.mark.parametrize(
    ("scheduler", "running", "cancel"),
    [
        ("Slurm", "41 RUNNING", "scancel"),
        ("LSF", "41 RUN", "bkill"),
        ("SGE", sge_queue({41: "r"}), "qdel"),
        ("PBS", pbs_job("R"), "qdel"),
    ],
    ids=SUBMISSIONS,
)
@pytest.mark.slow
def test_the_commands_as_snakemake_calls_them(python, scheduler, running, cancel, site):
    if python is None:
        pytest.skip("needs python3.6")
    shutil.copytree(BIN, site.folder, dirs_exist_ok=True)
    (site.folder / "python3").symlink_to(os.path.realpath(python))
    site.install(STATUS_COMMANDS[scheduler], running)
    site.install(cancel, "")
    where = {"cwd": site.folder, "env": {"PATH": str(site.folder), "USER": "me"}}
    job = run(f'rffcurves_scheduler.py submit "{site.write_job()}"', shell=True, **where).strip()
    assert run(f"rffcurves_scheduler.py status '{job}'", shell=True, **where) == "running\n"
    run(["rffcurves_cancel.sh", job, "42"], **where)
    assert site.asked[-1] == f"{cancel} {job} 42"


def test_the_script_has_no_syntax_that_python_3_6_lacks():
    tree = ast.parse((BIN / "rffcurves_scheduler.py").read_bytes(), feature_version=(3, 6))
    annotations = [
        getattr(node, field, None) for node in ast.walk(tree) for field in ("annotation", "returns")
    ]
    # Python 3.6 parses list[str] and str | None, but cannot evaluate them unless they are quoted.
    assert not [node.lineno for node in annotations if isinstance(node, ast.Subscript | ast.BinOp)]


def test_without_a_scheduler(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "login node" in error_of("status", "1")
    assert "usage:" in error_of("status")
