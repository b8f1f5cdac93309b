import pytest

from rffcurves.core.errors import InputError
from rffcurves.pipeline.fingerprint import code_of, require_unchanged


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("core/setups.py", "fetch prepare prepare_file compute aggregate plot report"),
        ("numerics/simulation.py", "compute"),
        ("data/tables/read.py", "prepare_file"),
        ("data/shipped/mnist-extract.idx.gz", "fetch prepare prepare_file compute"),
        ("plots/lines.py", "plot report"),
        ("report/templates/report.html", "report"),
        ("report/audit/published_points.csv", "report"),
        ("advice/advisor.py", ""),
        ("data/shipped/README.md", ""),
    ],
)
def test_a_stage_depends_on_what_it_imports_and_names(file, stages):
    every = ("fetch", "prepare", "prepare_file", "compute", "aggregate", "plot", "report")
    assert [stage for stage in every if file in code_of(stage)["files"]] == stages.split()


def test_a_job_refuses_other_code_than_was_planned():
    require_unchanged(code_of("plot"))
    with pytest.raises(InputError, match="edited while"):
        require_unchanged(code_of("plot") | {"digest": code_of("report")["digest"]})
