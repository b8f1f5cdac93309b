"""The workflow from end to end, and what it reruns."""

import gzip
import json
import os
import re
import shutil
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from snakemake.exceptions import WorkflowError
from snakemake.settings.types import MaxJobsPerTimespan

from examples import gaussian
from mirror_server import serve_mirror
from rffcurves.base.files import PACKAGE
from runner import (
    ENVIRONMENT,
    ROOT,
    SMALL,
    configure,
    copy_checkout,
    jobs,
    outputs,
    run,
    snakemake,
    tables,
)

ENDING = {"audit", "combine", "report", "all"}


@pytest.mark.parametrize("value", ["", "none", "0", "false"])
def test_no_option_turns_off_the_rate_limit(value):
    """Once one does, it can go into the default profile, in place of `onstart` in setup.smk."""
    with pytest.raises(WorkflowError):
        MaxJobsPerTimespan.parse_choice(value)


def test_the_outputs(built):
    files = outputs(built)
    assert set(files) == {
        *("figures/small.pdf", "figures/small.png", "results/report.html"),
        *(f"results/{name}.csv" for name in ("curves", "replication", "claims")),
        *(
            f"results/small/{name}"
            for name in ("curves.csv", "runs.csv", "draws.csv", "provenance.json")
        ),
    }
    assert files["figures/small.pdf"].startswith(b"%PDF")
    assert b"/Subtype /Image" not in files["figures/small.pdf"]

    curves = pd.read_csv(built / "results/curves.csv")
    assert curves.loc[0, :"n_test"].tolist() == ["small", "mnist", "3 7", 60, 40]
    assert Counter(curves["source"]) == {"theory": 9, "simulation": 9, "kernel_limit": 9}
    runs = pd.read_csv(built / "results/small/runs.csv")
    means = runs.groupby(["n_frequencies", "penalty"])["test_mse"].mean()
    np.testing.assert_allclose(curves.query("source == 'simulation'")["test_mse"], means)

    provenance = json.loads(files["results/small/provenance.json"])
    assert provenance["data"]["source"] == "extract" and provenance["data"]["checksums"]
    assert provenance["settings"]["penalty"] == [1e-7, 0.01, 1]
    if sys.platform != "darwin":  # threadpoolctl cannot see Apple's BLAS.
        assert {library["num_threads"] for library in provenance["blas"]} == {1}
    assert provenance["packages"]["numpy"] == np.__version__


@pytest.mark.slow
def test_eight_cores_give_the_bytes_of_one(built, tmp_path):
    folder = configure(tmp_path / "my résultats (2)")
    snakemake(folder, cores=8)
    assert outputs(folder) == outputs(built)


def test_a_second_run_does_nothing(built):
    assert "Nothing to be done" in snakemake(built)


@pytest.mark.slow
def test_a_change_reruns_its_experiment_alone(copy):
    other = {"kind": "marchenko_pastur", "dimension": 20, "n_train": 100}
    before = (copy / "figures/small.pdf").stat().st_mtime_ns
    for n in (100, 200):
        ran = jobs(snakemake(configure(copy, {"small": SMALL, "other": other | {"n_train": n}})))
        assert ran == dict.fromkeys({"study", "aggregate", "plot", *ENDING}, 1)
    assert (copy / "figures/small.pdf").stat().st_mtime_ns == before

    configure(copy, {"small": SMALL | {"plot": {"y": "train_mse"}}})
    assert set(jobs(snakemake(copy, "--dry-run"))) == {"plot", *ENDING}
    configure(copy, seed=1)
    assert {"theory", "simulate"} <= set(jobs(snakemake(copy, "--dry-run")))


@pytest.mark.slow
def test_an_edit_of_the_code_reruns_what_it_affects(copy):
    source = copy_checkout(copy) / "src/rffcurves"

    def edit(file, old, new):
        path = source / file
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
        before = outputs(copy)
        ran = jobs(snakemake(copy, cwd=copy))
        return set(ran), {name for name, new in outputs(copy).items() if new != before[name]}

    ran, changed = edit("plots/style.py", "#0072B2", "#000080")
    assert ran == {"plot", "report", "all"}
    assert changed == {"figures/small.pdf", "figures/small.png", "results/report.html"}
    ran, changed = edit("base/streams.py", "FREQUENCIES = 0", "FREQUENCIES = 9")
    assert ran == {"fetch", "prepare", "theory", "simulate", "aggregate", "plot", *ENDING}
    assert "results/small/runs.csv" in changed


@pytest.mark.slow
def test_edits_that_leave_the_theory_on_images_alone(copy):
    source = copy_checkout(copy) / "src/rffcurves"

    def after_adding(line, paths):
        for path in paths:
            path.write_text(path.read_text("utf-8") + line, "utf-8")
        return set(jobs(snakemake(copy, "--dry-run", cwd=copy)))

    everything = [*source.rglob("*.py"), *copy.glob("workflow/scripts/*.py")]
    for path in everything:
        path.write_text(
            re.sub(r'(?m)^( *""")(?=\w)', r"\1Well. ", path.read_text("utf-8")), "utf-8"
        )
    assert after_adding("# A comment.\n", everything) == set()
    reader = set(source.glob("tables/[!_]*.py")) - {source / "tables/options.py"}
    assert len(reader) > 3
    assert not after_adding("EDITED = 1\n", reader) & {"fetch", "prepare", "theory", "simulate"}
    ran = after_adding("EDITED = 1\n", [source / "simulation/runs.py"])
    assert "simulate" in ran and not ran & {"fetch", "prepare", "theory"}

    after_adding("import rffcurves.simulation.runs\n", [source / "pipeline/theory.py"])
    assert "Add it to STAGES" in snakemake(copy, cwd=copy, fails=True)


@pytest.mark.slow
def test_a_users_file_is_an_experiment_and_an_edit_reruns_it(tmp_path):
    X, y, *_ = gaussian(100, 0, p=5, labels=False)
    table = pd.DataFrame(X).add_prefix("x").assign(Price=y)
    file = tmp_path / "mes <b>données {x}.csv"
    own = SMALL | {"dataset": file.name, "target": "price", "classes": None, "penalty": [0.1, 1]}
    target = "results/own/curves.csv"
    table.to_csv(file, sep=";", decimal=",", index=False)
    snakemake(configure(tmp_path, {"own": own}))
    first = pd.read_csv(tmp_path / target)

    table.assign(Price=3 * y + 100).to_csv(file, index=False)
    os.utime(file, (0, 0))  # As when an older copy is put back.
    snakemake(tmp_path, target)
    np.testing.assert_allclose(pd.read_csv(tmp_path / target)["test_mse"], 9 * first["test_mse"])


@pytest.mark.slow
def test_a_config_as_people_save_it(built, tmp_path):
    text = (
        "build: small\nexperiments:\n  small:\n    extends: fig04_double_descent\n"
        "    dataset: MNIST  # é\n    n_train: '60'\n    n_test: 40\n    squared_norm: 1.0\n"
        "    n_frequencies: [10, 30, 90]\n    penalty: [1e-7, 1E-2, '1']\n"
        "    sources: [kernel_limit, theory, simulation]\n    dense: ~\n    accuracy: full\n"
    )
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    snakemake(tmp_path, "--config", "experiments={small: {runs: 4, data_draws: 2}}")
    assert tables(tmp_path) == tables(built)


@pytest.mark.slow
def test_a_bad_config_gets_one_message_before_any_job(tmp_path):
    output = snakemake(configure(tmp_path, {"small": SMALL | {"n_trian": 5}}), fails=True)
    assert output.count("experiments.small.n_trian: unknown key. Did you mean 'n_train'?") == 1
    assert "Traceback" not in output and not (tmp_path / "results").exists()


@pytest.mark.slow
def test_snakemakes_own_report(copy):
    snakemake(copy, "--report", "page.html")
    page = (copy / "page.html").read_text("utf-8")
    assert "Your experiments" in page and "An experiment of your own." in page


@pytest.mark.slow
def test_the_gallery(copy):
    snakemake(copy, "gallery")
    assert "(gallery/small.png)" in (copy / "docs/gallery.md").read_text("utf-8")
    assert (copy / "docs/gallery/small.png").read_bytes() == outputs(copy)["figures/small.png"]


@pytest.mark.parametrize("source", ["data_dir", "download"])
@pytest.mark.slow
def test_every_source_gives_the_same_tables(source, built, full_data, tmp_path):
    files = {path.name: path.read_bytes() for path in (full_data / "mnist").glob("train*.gz")}
    with serve_mirror(files) as mirror:
        top = {
            "data_dir": str(full_data),
            "mirrors": {"mnist": [mirror.url("404"), mirror.url("ok")]},
        }
        configure(tmp_path, **top, data_source="download" if source == "download" else "auto")
        snakemake(tmp_path, env=ENVIRONMENT | {"no_proxy": "127.0.0.1"})
    assert tables(tmp_path) == tables(built)
    provenance = json.loads((tmp_path / "results/small/provenance.json").read_bytes())
    assert provenance["data"]["source"] == source


@pytest.mark.slow
def test_the_rule_that_rebuilds_the_extract(full_data, tmp_path):
    snakemake(configure(tmp_path, data_dir=str(full_data)), "extract")
    shipped = sorted((PACKAGE / "datasets/shipped").glob("*.gz"))
    assert len(shipped) == 3
    for path in shipped:
        rebuilt = tmp_path / "resources/extract" / path.name
        assert gzip.decompress(rebuilt.read_bytes()) == gzip.decompress(path.read_bytes())


@pytest.mark.slow
def test_another_workflow_uses_this_one_as_a_module(built, tmp_path):
    (tmp_path / "Snakefile").write_text(
        f"module curves:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n"
        "    config: config['curves']\n    prefix: 'study'\n\n"
        "use rule * from curves as curves_*\n\n"
        "rule mine:\n    default_target: True\n    input: rules.curves_all.input\n"
    )

    def build(**changes):
        ours = {"build": ["small"], "experiments": {"small": SMALL | changes}}
        (tmp_path / "outer.yaml").write_text(json.dumps({"curves": ours, "theirs": 1}))
        words = [sys.executable, "-m", "snakemake", "--cores=2", "--configfile=outer.yaml"]
        return run(words, cwd=tmp_path, warm=True)

    build()
    assert tables(tmp_path / "study") == tables(built)
    assert "Nothing to be done" in build()
    shutil.rmtree(tmp_path / ".snakemake")
    build(penalty=2)
    assert set(pd.read_csv(tmp_path / "study/results/curves.csv")["penalty"]) == {2}


@pytest.mark.parametrize("declared", ["", "    default_target: True\n"])
@pytest.mark.slow
def test_as_a_module_it_leaves_the_default_target_to_its_parent(declared, tmp_path):
    (tmp_path / "Snakefile").write_text(
        f"rule mine:\n{declared}    shell: 'true'\n\n"
        f"module curves:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: {{}}\n\n"
        "use rule * from curves as curves_*\n"
    )
    output = run([sys.executable, "-m", "snakemake", "--dry-run"], cwd=tmp_path, warm=True)
    assert set(jobs(output)) == {"mine"}


@pytest.mark.slow
def test_the_snakefile_that_the_catalogue_looks_for(built):
    output = snakemake(built, "--snakefile", ROOT / "workflow/Snakefile", "--dry-run", "--forceall")
    assert {"theory", "report"} <= set(jobs(output))
