import ast
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rffcurves.base.errors import InputError
from rffcurves.base.files import PACKAGE
from rffcurves.pipeline.fingerprint import SCRIPTS, code_of, require_unchanged, statements
from runner import run

EVERY = "fetch prepare prepare_file theory simulate aggregate plot report"


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("experiments/setups.py", EVERY),
        ("simulation/runs.py", "simulate"),
        ("prediction.py", "theory"),
        ("tables/read.py", "prepare_file aggregate"),
        ("datasets/shipped/mnist-extract.idx.gz", "fetch prepare"),
        ("datasets/pools.py", "prepare_file"),
        ("maps/activations.py", EVERY),
        ("plots/lines.py", "plot"),
        ("report/templates/report.html", "report"),
        ("papers/papers.yaml", "plot report"),
        ("advice/advisor.py", ""),
        ("datasets/shipped/README.md", ""),
    ],
)
def test_a_stage_depends_on_what_it_imports_and_names(file, stages):
    assert [stage for stage in EVERY.split() if file in code_of(stage)["files"]] == stages.split()


@pytest.mark.parametrize("stage", ["fetch", "prepare", "theory"])
def test_the_theory_on_images_is_free_of_the_simulation_and_of_the_table_reader(stage):
    simulation = [f"numerics/{name}.py" for name in ("simulation", "scores", "gram")]
    assert set(simulation) <= set(code_of("simulate")["files"])
    others = (*simulation, "data/tables/", "datasets/pools.py", "tables/columns.py")
    assert [file for file in code_of(stage)["files"] if file.startswith(others)] == []


@pytest.mark.parametrize("stage", ["theory", "simulate", "study", "prepare"])
def test_a_job_loads_no_code_outside_the_digests_and_no_slow_library(stage):
    lines = (SCRIPTS / f"{stage}.py").read_text("utf-8").partition("\nwith job")[0]
    show = "import sys\nfor n, m in sys.modules.items(): print(n, 'rff' in n and m.__file__)"
    printed = run([sys.executable, "-c", f"{lines}\n{show}"], cwd=SCRIPTS)
    loaded = dict(line.split(" ", 1) for line in printed.splitlines())
    ours = {Path(file) for name, file in loaded.items() if name.startswith("rffcurves")}
    files = [*code_of(stage)["files"], *code_of("fetch")["files"], "datasets/pools.py"]
    assert ours and ours <= {PACKAGE / file for file in files}
    slow = {"pandas", "sklearn", "matplotlib", "scipy.stats", "scipy.optimize", "numpy.f2py.rules"}
    assert not loaded.keys() & slow


def test_a_job_refuses_other_code_than_was_planned():
    require_unchanged(code_of("plot"))
    with pytest.raises(InputError, match="edited while"):
        require_unchanged(code_of("plot") | {"digest": code_of("report")["digest"]})


def meaning(source):
    """The syntax tree, without the strings that stand alone."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        for name in ("body", "orelse"):
            if isinstance(block := getattr(node, name, None), list):
                block[:] = [each for each in block if not is_docstring(each)]
    return ast.dump(tree)


def is_docstring(node):
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def test_all_that_is_left_out_of_the_package_is_comments_and_docstrings():
    for path in PACKAGE.rglob("*.py"):
        source = path.read_text("utf-8")
        # A block may have held nothing but a docstring, so each gets a new one.
        lines = [*statements(source), ""]
        indents = [len(line) - len(line.lstrip()) for line in lines]
        kept = [
            line + ' ""' * (line.endswith(":") and indents[at + 1] <= indents[at])
            for at, line in enumerate(lines)
        ]
        assert meaning("\n".join(kept)) == meaning(source), path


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
        return list(statements(textwrap.dedent(source)))

    assert code(one, "") == code(other, "")
    assert (code("", one) == code("", other)) == (one == other)
