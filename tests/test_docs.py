"""The docs' examples run, and their links lead somewhere."""

import re
from pathlib import Path

import pandas as pd
import pytest
import yaml

from examples import gaussian
from rffcurves.config.load import load_config
from runner import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    pattern = re.compile(f"```{language}\n(.*?)```", re.DOTALL)
    found = [
        (page.name, code) for page in PAGES for code in pattern.findall(page.read_text("utf-8"))
    ]
    return [pytest.param(code, id=name) for name, code in found]


@pytest.fixture(autouse=True)
def houses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, *_ = gaussian(400, 0, labels=False)
    pd.DataFrame(X).add_prefix("x").assign(price=y, address="here").to_csv(
        "houses.csv", index=False
    )


@pytest.mark.parametrize("code", [b for b in blocks("python") if "print(" in b.values[0]])
def test_python_examples(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("code", [b for b in blocks("yaml") if "build:" in b.values[0]])
def test_config_examples(code):
    assert not load_config(yaml.safe_load(code)).warnings


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = Path(page.parent, file) if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
