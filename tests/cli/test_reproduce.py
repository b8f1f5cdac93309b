"""`rffcurves reproduce` and `rffcurves list`, as they are typed."""

import re
import sys

from rffcurves.cli import main
from runner import ENVIRONMENT, ROOT, SMALL, configure, tables
from runner import run as run_words

LAW = {"kind": "marchenko_pastur", "dimension": 20, "n_train": 100}


def reproduce(folder, *words, **settings):
    command = [sys.executable, "-m", "rffcurves", "reproduce", *words]
    source = {"PYTHONPATH": str(ROOT / "src")}
    return run_words(command, cwd=folder, env=ENVIRONMENT | source, **settings)


def test_a_name_builds_that_experiment_behind_a_bar(built, tmp_path):
    configure(tmp_path, {"small": SMALL, "law": LAW})
    output = reproduce(tmp_path, "--configfile", "mine.yaml", "small")
    assert tables(tmp_path) == tables(built)
    assert len(output.splitlines()) < 12 and re.search(r"100%.* jobs", output)
    assert "  small\n" in output and output.endswith("Report: results/report.html\n")
    assert "up to date" in reproduce(tmp_path, "small", "--configfile", "mine.yaml")

    output = reproduce(tmp_path, "figures/law.pdf", "--configfile", "mine.yaml", "--cores", "1")
    assert output.endswith("Built figures/law.pdf\n") and (tmp_path / "figures/law.pdf").exists()


def test_other_options_pass_through(tmp_path):
    output = reproduce(tmp_path, "--config", "seed=3", "fig06_marchenko_pastur", "--dry-run")
    assert "fig06_marchenko_pastur.pdf" in output and "fig01" not in output
    assert "Unlocked" in reproduce(tmp_path, "--unlock")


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


def test_the_list(tmp_path, capsys):
    assert main(["list"]) == 0
    default, requested = capsys.readouterr().out.split("Built on request")
    assert re.search(r"fig04_double_descent +\d+ s  Figure 4: double descent", default)
    assert re.search(r"full_mnist +\d+ min .*\(a download\)", requested)
    assert main(["list", "--configfile", str(configure(tmp_path) / "mine.yaml")]) == 0
    assert re.search(r"small +\d+ s  MNIST 3 v 7; n = 60", capsys.readouterr().out)


def test_the_list_goes_on_past_an_experiment_whose_file_is_absent(tmp_path, capsys):
    away = SMALL | {"dataset": "away.csv", "target": "y", "classes": None, "n_train": 60_000}
    configure(tmp_path, {"away": away, "law": LAW | {"n_train": [512, 1024]}}, build=["law"])
    assert main(["list", "--configfile", str(tmp_path / "mine.yaml")]) == 0
    listed, warning = capsys.readouterr()
    assert "experiments.away: away.csv: Cannot read the file" in warning
    assert re.search(r"away +\?  y in away.csv; n = 60,000;", listed)
    assert "n = 512 and 1,024" in listed
