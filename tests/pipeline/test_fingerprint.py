"""The lists of each stage's code are true, and a digest changes with the meaning alone."""

import ast
import re
import sys
import textwrap
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rffcurves.base.files import PACKAGE
from rffcurves.pipeline.fingerprint import SCRIPTS, STAGES, files_of, meaning
from runner import run

COMPUTE = ("theory", "simulate", "study")


@cache
def imported_by(path):
    """Return the package's files that an import runs, also from inside a function."""
    names, waiting = [], [ast.parse(path.read_bytes())]
    while waiting:
        match waiting.pop():
            case ast.If(ast.Name("TYPE_CHECKING")) | ast.expr():
                pass
            case ast.Import(aliases):
                names += [alias.name.split(".") for alias in aliases]
            case ast.ImportFrom(module, aliases):
                names += [[*module.split("."), alias.name] for alias in aliases]
            case node:
                waiting += ast.iter_child_nodes(node)
    ours = [name for name in names if name[0] == "rffcurves"]
    stems = {PACKAGE.joinpath(*name[1:end]) for name in ours for end in range(1, len(name) + 1)}
    files = [file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py"))]
    return {file for file in files if file.is_file()}


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_lists_all_that_its_script_can_import(stage):
    found, waiting = set(), [SCRIPTS / f"{stage}.py"]
    while waiting:
        found.add(path := waiting.pop())
        waiting += imported_by(path) - found
    # Only a user's table takes the reader, which is in that pool's name. Jobs check this.
    reader = set(PACKAGE.glob("tables/*.py")) if "datasets/pools" in STAGES[stage] else set()
    assert sorted(found - set(files_of(stage)) - reader) == []


def test_every_script_is_a_stage_and_every_listed_name_exists():
    assert {path.stem for path in SCRIPTS.glob("*.py")} == {*STAGES, "use_checkout"}
    for name in " ".join(STAGES.values()).split():
        assert [*PACKAGE.glob(name), *PACKAGE.glob(f"{name}.py")], name


def test_all_data_of_the_package_is_listed():
    """The published points are not, since the planner reads them into the order."""
    listed = {path for stage in STAGES for path in files_of(stage)}
    data = {path for path in PACKAGE.rglob("*.*") if path.suffix not in (".py", ".pyc", ".pyi")}
    others = {path.name for path in data - listed if path.suffix != ".csv"}
    assert others == {"README.md", "py.typed"}


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("simulation/runs.py", "simulate study"),
        ("prediction.py", "theory"),
        ("tables/read.py", "prepare_file aggregate combine"),
        ("datasets/shipped/mnist-extract.idx.gz", "fetch prepare cut_extract"),
        ("plots/lines.py", "plot"),
        ("report/templates/report.html", "report gallery"),
        ("advice/advisor.py", ""),
        ("pipeline/plan.py", ""),
    ],
)
def test_an_edit_leaves_the_other_stages_alone(file, stages):
    assert (PACKAGE / file).is_file()
    assert [stage for stage in STAGES if PACKAGE / file in files_of(stage)] == stages.split()


@pytest.mark.slow
@pytest.mark.parametrize("stage", [*COMPUTE, "prepare"])
def test_a_job_loads_no_slow_library(stage):
    lines = (SCRIPTS / f"{stage}.py").read_text("utf-8").partition("\nwith job")[0]
    loaded = run([sys.executable, "-c", f"{lines}\nimport sys; print(*sys.modules)"], cwd=SCRIPTS)
    slow = {"pandas", "sklearn", "matplotlib", "scipy.stats", "scipy.optimize", "joblib"}
    assert "rffcurves.pipeline.job" in loaded and not set(loaded.split()) & slow


@pytest.mark.slow
def test_the_rules_load_no_library_that_would_take_a_cluster_jobs_memory():
    rules = "".join(path.read_text("utf-8") for path in SCRIPTS.parent.glob("rules/*.smk"))
    modules = ", ".join(re.findall(r"^from (rffcurves\S+) import", rules, re.MULTILINE))
    loaded = run([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"]).split()
    assert "rffcurves.pipeline.graph" in loaded
    assert not set(loaded) & {"scipy", "sklearn", "matplotlib"}


@given(st.text("ab #\\'\"\n(é", max_size=12), st.text("ab #\\'\"\n(é", max_size=12))
def test_words_count_in_a_value_but_not_in_a_docstring_or_a_comment(one, other):
    def code(words, value):
        comment = words.replace("\n", " ")
        source = f"""
            {words!r}
            def f(x):  # {comment}
                {words!r}
                return g(  # {comment}
                    {value!r}
                )
        """
        return meaning(textwrap.dedent(source))

    assert code(one, "") == code(other, "")
    assert (code("", one) == code("", other)) == (one == other)


def test_values_that_look_alike_are_told_apart():
    values = "1 1.0 True None ... 1j '1' b'1' \"b'1'\" '' 0 False [] () [None] x f'{x}' f'{x!r}'"
    assert len({meaning(f"y = {value}") for value in values.split()}) == len(values.split())
