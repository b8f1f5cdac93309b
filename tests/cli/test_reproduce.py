"""`rffcurves reproduce` and `rffcurves list`, as they are typed."""

import io
import os
import re
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen
from types import SimpleNamespace

import psutil
import pytest

from rffcurves import __version__
from rffcurves.cli import main
from rffcurves.cli import reproduce as command
from runner import ENVIRONMENT, ROOT, SMALL, configure, tables
from runner import run as run_words

LAW = {"kind": "marchenko_pastur", "dimension": 20, "n_train": 100}


def reproduce(folder, *words, env=(), **settings):
    env = ENVIRONMENT | {"PYTHONPATH": str(ROOT / "src")} | dict(env)
    words = [sys.executable, "-m", "rffcurves", "reproduce", *words]
    return run_words(words, cwd=folder, env=env, warm=True, **settings)


@pytest.mark.slow
def test_a_name_builds_that_experiment_behind_a_bar(built, tmp_path):
    configure(tmp_path, {"small": SMALL, "law": LAW})
    output = reproduce(tmp_path, "--configfile", "mine.yaml", "small")
    assert tables(tmp_path) == tables(built)
    assert len(output.splitlines()) < 12 and re.search(r"100%.* jobs", output)
    assert "  small\n" in output and output.endswith("Report: results/report.html\n")


@pytest.mark.slow
def test_a_second_run_and_a_file_as_the_target(copy):
    configure(copy, {"small": SMALL, "law": LAW})
    assert "up to date" in reproduce(copy, "small", "--configfile", "mine.yaml")

    output = reproduce(copy, "figures/law.pdf", "--configfile", "mine.yaml", "--cores", "1")
    assert output.endswith("Built figures/law.pdf\n") and (copy / "figures/law.pdf").exists()


@pytest.mark.slow
def test_other_options_pass_through(tmp_path):
    output = reproduce(tmp_path, "--config", "seed=3", "fig06_marchenko_pastur", "--dry-run")
    assert "fig06_marchenko_pastur.pdf" in output and "fig01" not in output
    assert "Unlocked" in reproduce(tmp_path, "--unlock")


@pytest.mark.slow
def test_a_failed_job_ends_with_its_one_message(tmp_path):
    configure(tmp_path, data_dir="nowhere")
    *bar, message = reproduce(tmp_path, "--configfile", "mine.yaml", fails=True).splitlines()
    assert message.startswith("rffcurves reproduce: data_dir is") and "not a folder" in message
    assert all("jobs" in line or not line.strip() for line in bar)


def test_mistakes_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    for words, expected in {
        "fig04": "Did you mean 'fig04_double_descent'?",
        "--bogus": "unrecognized arguments: --bogus",
        "--config a.b=1": "Write a nested key",
        "--configfile gone.yaml": "Cannot read the config file gone.yaml",
        "--directory file/below": "Cannot write in",
    }.items():
        assert main(["reproduce", *words.split()]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert expected in line


@pytest.fixture
def options_of(tmp_path, monkeypatch):
    """Return the options with which a command would start Snakemake."""
    seen = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "_run", lambda options, _: seen.append(options) or True)
    monkeypatch.setattr(command, "load_config", lambda *_: None)
    return lambda typed: main(["reproduce", "--verbose", *typed.split()]) or seen.pop()


@pytest.mark.parametrize(
    ("typed", "targets", "config"),
    [
        ("--cores 1 --dry-run --directory D gallery a", ["all", "gallery"], ["build=a"]),
        ("--config seed=3 gallery figures/a.pdf", ["gallery", "figures/a.pdf"], ["seed=3"]),
        ("--config seed=3 a b", ["all"], ["seed=3", "build=a,b"]),
        ("-- a figures/a.pdf", ["all", "figures/a.pdf"], ["build=a"]),
    ],
)
def test_names_may_stand_anywhere(typed, targets, config, options_of):
    options = options_of(typed)
    assert (options.targets, options.config) == (targets, config)


@pytest.mark.parametrize(
    ("typed", "cores", "resources"),
    [
        ("", 3, {"mem_mb": 3900}),
        ("--cores all", 3, {"mem_mb": 3900}),
        ("--cores=5 --resources gpu=1", 5, {"mem_mb": 3900, "gpu": 1}),
        ("-c all --resources mem_mb=9000", 3, {"mem_mb": 9000}),
        ("--resources mem=9GB", 3, {"mem_mb": 9000}),
        ("-- results/curves.csv", 3, {"mem_mb": 3900}),
        ("--executor dryrun --jobs 9", None, {}),
    ],
)
def test_snakemake_is_told_of_our_cores_and_memory(
    typed, cores, resources, options_of, monkeypatch
):
    monkeypatch.setattr(command, "usable_cores", lambda: 3)
    monkeypatch.setattr(command, "shared_memory", lambda: 4e9)
    monkeypatch.setattr(command, "resident_memory", lambda: 1e8)
    options = options_of(typed)
    assert options.cores == cores
    assert {name: each.value for name, each in options.resources.items()} == resources


def test_a_profile_is_the_users_own_if_there_is_one_and_else_ours(tmp_path, monkeypatch):
    def chosen():
        return Path(command._translated(["--profile=slurm"])[1])

    monkeypatch.chdir(tmp_path)
    folders = SimpleNamespace(user_config_dir="home", site_config_dir="site")
    monkeypatch.setattr("snakemake.common.get_appdirs", lambda: folders)
    monkeypatch.setattr(command, "find_spec", lambda name: name)
    Path("slurm").mkdir()
    Path("slurm/41.out").touch()
    assert chosen() == ROOT / "profiles/slurm"

    monkeypatch.setattr(command, "find_spec", lambda name: None)  # Theirs may need no plugin.
    for file in ("site/slurm/config.yaml", "home/slurm/config.v8+.yaml", "slurm/config.yaml"):
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).write_text("jobs: 3")
        assert chosen().samefile(Path(file).parent)


def test_a_missing_plugin_is_named(monkeypatch, capsys):
    monkeypatch.setattr(command, "find_spec", lambda _: None)
    assert main(["reproduce", "--profile", "slurm"]) == 2
    assert "pip install snakemake-executor-plugin-slurm" in capsys.readouterr().err


@pytest.mark.slow
def test_a_refusal_is_the_one_line_of_a_run(tmp_path):
    (configure(tmp_path) / "figures").mkdir()
    (tmp_path / "figures/small.png").write_text("mine")
    (line,) = reproduce(tmp_path, "--configfile", "mine.yaml", fails=True).splitlines()
    assert line.startswith("rffcurves reproduce: This run would") and "figures/small.png" in line


@pytest.mark.slow
def test_a_jobs_warning_is_shown_once(tmp_path):
    configure(tmp_path, {"small": SMALL | {"gamma": 500}})
    output = reproduce(tmp_path, "--configfile", "mine.yaml", "results/curves.csv")
    assert output.count("Warning: small: The kernel is nearly the identity") == 1


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["interrupt", "kill the job", "kill all"])
def test_a_run_that_is_stopped_says_what_to_do(stop, tmp_path):
    configure(tmp_path, {"law": LAW | {"dimension": 4000, "n_train": 8000}})
    words = [sys.executable, "-m", "rffcurves", "reproduce", "--configfile", "mine.yaml"]
    env = ENVIRONMENT | {"PYTHONPATH": str(ROOT / "src")}
    with Popen(words, cwd=tmp_path, env=env, stderr=PIPE, text=True, start_new_session=True) as run:
        jobs = []
        while not jobs and run.poll() is None:
            time.sleep(0.1)
            with suppress(psutil.Error):
                children = psutil.Process(run.pid).children(recursive=True)
                jobs = [each for each in children if "study.py" in "".join(each.cmdline())]
        if stop == "kill the job":
            jobs[-1].kill()
        else:
            os.killpg(run.pid, signal.SIGINT if stop == "interrupt" else signal.SIGKILL)
        said = run.stderr.read()
    if stop == "interrupt":
        assert run.returncode == 130 and said.endswith("The same command goes on from here.\n")
        assert not list(tmp_path.glob(".snakemake/locks/*"))
    elif stop == "kill the job":
        assert run.returncode == 1 and "rule study ended without a message" in said
    else:
        assert "reproduce --unlock" in reproduce(tmp_path, *words[-2:], fails=True)


def test_an_unwritable_home(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "home").touch()
    folders = SimpleNamespace(user_cache_dir=tmp_path / "home/.cache")
    monkeypatch.setattr("snakemake.common.get_appdirs", lambda: folders)
    assert main(["reproduce"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "Cannot write in" in line and "XDG_CACHE_HOME" in line


def test_the_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"rffcurves {__version__}\n"


@pytest.mark.slow
def test_the_list_on_a_console_without_greek(monkeypatch):
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["list"]) == 0
    console.flush()
    assert b"Times are rough" in console.buffer.getvalue()


@pytest.mark.slow
def test_a_reader_that_stops_early_gets_no_traceback():
    words = [sys.executable, "-m", "rffcurves", "list"]
    with Popen(words, cwd=ROOT / "src", stdout=PIPE, stderr=PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.slow
def test_the_list(tmp_path, capsys):
    assert main(["list"]) == 0
    default, requested = capsys.readouterr().out.split("Built on request")
    assert re.search(r"fig04_double_descent +\d+ s  Figure 4: double descent", default)
    assert re.search(r"full_mnist +\d+ min ", requested)
    assert re.search(r"fig08_kannada .*\(a download\)", requested)
    assert main(["list", "--configfile", str(configure(tmp_path) / "mine.yaml")]) == 0
    assert re.search(r"small +\d+ s  MNIST 3 v 7; n = 60", capsys.readouterr().out)


@pytest.mark.slow
def test_the_list_goes_on_past_an_experiment_whose_file_is_absent(tmp_path, capsys):
    away = SMALL | {"dataset": "away.csv", "target": "y", "classes": None, "n_train": 60_000}
    configure(tmp_path, {"away": away, "law": LAW | {"n_train": [512, 1024]}}, build=["law"])
    assert main(["list", "--configfile", str(tmp_path / "mine.yaml")]) == 0
    listed, warning = capsys.readouterr()
    assert "experiments.away: away.csv: Cannot read the file" in warning
    assert re.search(r"away +\?  y in away.csv; n = 60,000;", listed)
    assert "n = 512 and 1,024" in listed


@pytest.mark.slow
def test_nothing_is_imported_that_windows_lacks():
    absent = "sys.modules.update(dict.fromkeys(['resource', 'fcntl', 'pwd', 'grp', 'termios']))"
    ours = "rffcurves.pipeline.job, rffcurves.cli.listing, rffcurves.base.machine"
    program = f"import sys, psutil; {absent}; import {ours}"
    run_words([sys.executable, "-c", program], cwd=ROOT / "src")
