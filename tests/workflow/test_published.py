"""A user's own paper, through the whole workflow."""

import pandas as pd
import pytest

from runner import SMALL, configure, jobs, snakemake

pytestmark = pytest.mark.slow
POINTS = "n_frequencies,penalty,quantity,source,value\n10,1,test_mse,theory,50\n"


def test_a_bad_point_stops_the_run_before_any_job(tmp_path):
    (tmp_path / "ours.csv").write_text(POINTS.replace("10,", "11,"))
    output = snakemake(
        configure(tmp_path, {"small": SMALL | {"published": "ours.csv"}}), fails=True
    )
    assert "ours.csv, line 2" in output and "Traceback" not in output and not jobs(output)


def test_the_overlay_comes_and_goes_with_the_points(copy):
    (copy / "ours.csv").write_text(POINTS)
    configure(copy, {"small": SMALL | {"published": "ours.csv"}}, title="Our <paper>")
    assert not jobs(snakemake(copy)).keys() & {"theory", "simulate"}
    overlay, page = copy / "figures/published/small.png", copy / "results/report.html"
    assert pd.read_csv(copy / "results/replication.csv")["verdict"].tolist() == ["not replicated"]
    assert "<h1>Our &lt;paper&gt;</h1>" in (text := page.read_text("utf-8")) and "Liao" not in text
    assert text.count("<img") == 2

    overlay.unlink()
    assert "plot" in jobs(snakemake(copy)) and overlay.exists()
    snakemake(configure(copy))
    assert not overlay.exists() and page.read_text("utf-8").count("<img") == 1
