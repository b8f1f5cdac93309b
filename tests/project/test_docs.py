"""The examples of the docs and docstrings give what they show, and links lead somewhere."""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import rffcurves
from examples import gaussian
from rffcurves.config.load import load_config
from rffcurves.report.shipped import SHIPPED
from runner import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMAND = r"rffcurves reproduce((?: \w+)+)"
LOOSE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(language):
    pattern = re.compile(f"```{language}\n(.*?)```", re.DOTALL)
    found = [
        (page.name, code) for page in PAGES for code in pattern.findall(page.read_text("utf-8"))
    ]
    return [pytest.param(code, id=name) for name, code in found]


def having(pattern):
    """Return the pages on which a test has something to do, so that it passes on none idly."""
    pages = [page for page in PAGES if re.search(pattern, page.read_text("utf-8"))]
    assert pages
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def houses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, *_ = gaussian(400, 0, labels=False)
    pd.DataFrame(X).add_prefix("x").assign(price=y, address="here").to_csv(
        "houses.csv", index=False
    )
    for name in ("train.csv", "test.csv", "points.csv"):
        Path(name).touch()


@pytest.mark.slow
@having(r"(?i)``` *py")
def test_python_examples_print_what_the_page_shows(page, houses, capsys):
    """A block that prints is followed by a text block of its output, in which ... is any text."""
    names = {}
    examples = re.findall(
        r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?", page.read_text("utf-8"), re.S
    )
    assert len(examples) == len(re.findall(r"(?i)``` *py", page.read_text("utf-8")))
    for code, shown in examples:
        exec(code, names)
        printed = capsys.readouterr().out
        assert doctest.OutputChecker().check_output(shown, printed, LOOSE), printed


@pytest.mark.parametrize(
    "name", sorted(set(rffcurves.__all__) - {"AccuracyWarning", "Advice", "InputError", "Table"})
)
def test_each_public_name_has_an_example_that_holds(name, houses):
    public, names = getattr(rffcurves, name), {"np": np, "pd": pd}
    (examples,) = doctest.DocTestFinder(recurse=False).find(
        public, name, globs={name: public} | names
    )
    assert examples.examples and "Parameters\n----------" in inspect.getdoc(public)
    assert not doctest.DocTestRunner(optionflags=LOOSE).run(examples).failed


@pytest.mark.parametrize("code", [b for b in blocks("yaml") if "build:" in b.values[0]])
def test_config_examples(code, houses):
    assert set(load_config(yaml.safe_load(code)).left_out()) <= set(SHIPPED)


@having(COMMAND)
def test_commands_name_experiments_that_exist(page):
    for names in re.findall(COMMAND, page.read_text("utf-8")):
        assert set(names.split()) <= {*SHIPPED, "gallery", "all", "extract", "NAME"}


@having(r"\]\((?!http)")
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = Path(page.parent, file) if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
