"""`rffcurves advise`, and the diagram that it saves."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rffcurves
from rffcurves.cli import main
from workbooks import workbook

rng = np.random.default_rng(0)
frame = pd.DataFrame(rng.normal(size=(100, 10))).add_prefix("x")
frame["price"] = 100 + 20 * (np.sin(frame["x0"]) + frame["x1"] + rng.normal(size=100) / 2)
HOUSES = ["advise", "houses.csv", "--target", "price", "--gamma", "0.02"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, blank_diagram):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("houses.csv", index=False)


@pytest.fixture(scope="module")
def advice(less_work):
    return rffcurves.advise(frame.drop(columns="price"), frame["price"], gamma=0.02)


def as_json(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)


def test_json_is_the_advice_from_python(advice, capsys):
    result = as_json(capsys, *HOUSES)
    for key in ("n_components", "alpha", "gamma", "predicted_mse", "simulated_mse"):
        assert result[key] == pytest.approx(getattr(advice, key))
    assert (result["rows"], result["n_features_in"]) == (100, 10)
    assert Path(result["diagram"]).read_bytes().startswith(b"\x89PNG")


def test_json_when_nothing_beats_the_mean(capsys, one_fold):
    np.savez("noise.npz", X=frame, y=np.random.default_rng(1).normal(size=100))
    result = as_json(capsys, "advise", "noise.npz", "--target", "y")
    assert (result["n_components"], result["alpha"]) == (0, None)
    assert result["predicted_mse"] == result["baseline_mse"]


def test_awkward_names_and_flags_reach_the_pasted_lines(advice, capsys, tmp_path, monkeypatch):
    name, target = "~l'été {0} $x$.csv", 'prix "€" \\ {n}'
    table = frame.rename(columns={"price": target}).assign(town="Ayr")
    text = "Sales\n" + table.to_csv(sep=";", decimal=",", index=False, lineterminator="\n")
    Path(name).write_text(text, "cp1252")
    flags = ["--drop", "town", "--delimiter", ";", "--decimal", ",", "--encoding", "cp1252"]
    assert main(["advise", name, "--target", target, *flags, "--header-row=2", "--gamma=0.02"]) == 0
    report, code = capsys.readouterr().out.split("# The lines to paste")
    assert f"n_components={advice.n_components}, alpha={advice.alpha}" in " ".join(report.split())
    assert "Note: Dropped 'town'" in report

    monkeypatch.chdir(tmp_path.parent)
    from_file, from_arrays = {}, {"X": frame.drop(columns="price"), "y": frame["price"]}
    exec(code, from_file)
    exec(advice.recommended_code, from_arrays)
    assert from_file["predictions"] == pytest.approx(from_arrays["predictions"])


def test_the_sheet_and_the_letter_case_reach_the_reader_and_the_pasted_lines(capsys, one_fold):
    genes = np.resize(["AA", "Aa", "aa"], 100)
    table = frame[["x0"]].assign(gene=genes, price=frame["x1"] + 9 * (genes == "Aa"))
    sheets = {"old": frame.to_csv(index=False), "new": table.to_csv(index=False)}
    Path("book.xlsx").write_bytes(workbook(**sheets))
    command = ["advise", "book.xlsx", "--target", "price", "--sheet", "new", "--gamma", "0.1"]
    assert main(command) == 2
    assert "--no-keep-case" in capsys.readouterr().err
    result = as_json(capsys, *command, "--keep-case")
    assert result["n_features_in"] == 4 and result["simulated_mse"] < 2
    exec(result["code"], names := {})
    assert np.mean((names["model"].predict(table) - table["price"]) ** 2) < 2
    assert names["predictions"] == pytest.approx(names["model"].predict(table))


def test_merged_letter_case_reaches_the_pasted_lines(capsys, one_fold):
    units = np.resize(["kW", "KW", "hp"], 100)
    table = frame[["x0"]].assign(unit=units, price=frame["x1"] + 9 * (units == "hp"))
    table.to_csv("houses.csv", index=False)
    result = as_json(capsys, *HOUSES, "--gamma", "0.1", "--no-keep-case")
    assert result["n_features_in"] == 3
    exec(result["code"], names := {})
    assert names["predictions"] == pytest.approx(names["model"].predict(table))
    assert np.mean((names["predictions"] - table["price"]) ** 2) < 2


def test_classes_and_text_from_a_file_reach_the_pasted_lines(capsys):
    table = frame.assign(price=np.digitize(frame["price"], [85, 115]), town=["Ayr", "Ely"] * 50)
    table.to_csv("houses.csv", index=False)
    result = as_json(capsys, *HOUSES, "--task", "classification", "--gamma", "scale")
    assert (result["task"], result["n_features_in"]) == ("classification", 12)
    exec(result["code"], names := {})
    assert names["model"].score(names["inputs"], table["price"]) > 0.7


@pytest.mark.slow
def test_a_real_process_with_an_ascii_console():
    frame.assign(price=np.where(frame["price"] > 100, "élevé", "bas")).to_csv("houses.csv")
    source = str(Path(rffcurves.__file__).parents[1])
    environment = os.environ | {"PYTHONPATH": source, "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-m", "rffcurves", *HOUSES]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "misclassified" in done.stdout
    assert "saved index" in done.stdout
    assert "Traceback" not in done.stderr


def test_the_default_diagram_replaces_nothing(capsys, one_fold):
    Path("houses_advice.png").write_bytes(b"mine")
    names = [as_json(capsys, *HOUSES)["diagram"] for _ in range(2)]
    assert names == ["houses_advice_2.png"] * 2
    assert Path("houses_advice.png").read_bytes() == b"mine"


def test_a_named_diagram_is_saved_in_its_format(capsys, one_fold):
    for is_there in (False, True):
        assert main([*HOUSES, "--gamma", "0.1", "--diagram", "new/plane.pdf"]) == 0
        assert ("Replaced the picture" in capsys.readouterr().err) == is_there
    assert Path("new/plane.pdf").read_bytes().startswith(b"%PDF")


def test_an_unwritable_diagram_does_not_cost_the_advice(advice, capsys):
    result = as_json(capsys, *HOUSES, "--diagram", "houses.csv/plane.png")
    assert (result["diagram"], result["n_components"]) == (None, advice.n_components)
    assert "No diagram was saved" in result["warnings"][-1]


def test_the_diagram_never_replaces_the_data(advice, capsys):
    Path("houses.csv").rename("houses.svg")
    assert main(["advise", "houses.svg", "--target", "price", "--diagram", "./houses.svg"]) == 2
    assert "overwrite the data" in capsys.readouterr().err
    with pytest.raises(rffcurves.InputError, match="overwrite the data"):
        advice.save_diagram("houses.svg")
    assert Path("houses.svg").read_text() == frame.to_csv(index=False)


@pytest.mark.parametrize("name", ["plane.png", "plane.PDF", "plane.svg"])
def test_a_diagram_is_replaced_whole_or_not_at_all(name, advice, monkeypatch):
    def fill_the_disk(figure, file, **_):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    advice.save_diagram(name)
    before = Path(name).read_bytes()
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fill_the_disk)
    with pytest.raises(rffcurves.InputError, match="Free some disk space"):
        advice.save_diagram(name)
    assert Path(name).read_bytes() == before
    assert {path.name for path in Path().iterdir()} == {name, "houses.csv"}


def test_the_first_lines_name_a_column_of_groups(capsys):
    shop = np.arange(100) // 5
    table = frame[["x0"]].assign(shop=[f"shop {chr(65 + at)}" for at in shop])
    table.assign(price=3 * frame["x1"].to_numpy()[shop] + frame["x2"]).to_csv("houses.csv")
    assert main([*HOUSES, "--gamma", "0.1"]) == 0
    first = " ".join(capsys.readouterr().out.splitlines()[:4])
    assert "known values of 'shop'" in first and "--group shop" in first
    assert as_json(capsys, *HOUSES, "--gamma", "0.1", "--group", "shop")["known_columns"] == []


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--gamma", "-1"], "gamma must be a positive number"),
        (["--gamma", "auto"], "Leave it out"),
        (["--task", "ranking"], "regression or classification"),
        (["--tolerance", "5%"], "For 5%, give 0.05"),
        (["--tolerance", "0"], "tolerance must be at least"),
        (["--seed", "-1"], "seed: -1 is not valid"),
        (["--target", "prize"], "Did you mean 'price'?"),
        (["--group", "x11"], "There is no column 'x11'"),
        (["--time", "price"], "is the target"),
        (["--diagram", "plane.csv"], "must end in .png"),
    ],
)
def test_refusals_leave_no_output(flags, words, capsys):
    assert main([*HOUSES, *flags, "--json"]) == 2
    out, err = capsys.readouterr()
    assert words in err
    assert not out
    assert [path.name for path in Path().iterdir()] == ["houses.csv"]
