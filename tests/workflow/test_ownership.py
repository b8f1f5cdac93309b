"""A run replaces what a release of ours wrote, and never any other file."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from matplotlib.figure import Figure

from rffcurves.base.errors import InputError
from rffcurves.config.load import load_config
from rffcurves.pipeline.graph import Graph
from rffcurves.pipeline.job import job
from rffcurves.pipeline.planning import Guard
from rffcurves.store import ownership
from rffcurves.store.receipts import file_checksum, is_current, write_receipt
from runner import ROOT, SMALL, configure, jobs, outputs, snakemake

HERE = Path()
RELEASES = sorted(Path(__file__).parents[1].glob("releases/format-*"))
SUMMARIES = ["results/curves.csv", "results/replication.csv", "results/claims.csv"]
WRITTEN = [
    *ownership.table_files("pair"),
    *ownership.figure_files("pair"),
    *SUMMARIES,
    "results/report.html",
]
POINTS = "n_frequencies,penalty,quantity,source,value\n10,1,test_mse,theory,0.5\n"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(*paths, text="mine"):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def plan(**changes):
    """Show the guard every job of a run, as Snakemake would."""
    graph = Graph(load_config({"build": "pair", "experiments": {"pair": SMALL | changes}}))
    guard = Guard(graph, [])
    for order in (
        *(graph.table_order("pair"), graph.figure_order("pair"), graph.gallery_order()),
        *map(graph.summary_order, ("combine", "audit", "report")),
    ):
        guard.require_harmless(HERE, order)


@pytest.mark.parametrize("path", [*WRITTEN, "docs/gallery.md", "docs/gallery/pair.png"])
def test_a_file_of_the_users_is_refused_by_name(path):
    put(path)
    with pytest.raises(InputError, match=f"did not write: {path}. Move them"):
        plan()


@pytest.mark.slow
def test_other_files_and_another_programs_provenance():
    put("figures/other.png", "results/pair/notes.csv", "results/other/curves.csv")
    plan()
    put("results/other/provenance.json", text='{"format": 1, "tables": {}}')
    put("results/report.html")
    with pytest.raises(InputError, match=r"results/report\.html"):
        plan()


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
@pytest.mark.parametrize("damage", ["none", "edited table", "half a provenance", "no provenance"])
def test_what_a_release_wrote_is_ours(release, damage):
    shutil.copytree(release / "results", "results")
    if not Path("results/pair").exists():
        Path("results/child").rename("results/pair")
    put("figures/pair.png", "figures/pair.pdf", "results/report.html")
    provenance = Path("results/pair/provenance.json")
    if damage == "edited table":
        put("results/pair/runs.csv")
    elif damage == "half a provenance":
        provenance.write_bytes(provenance.read_bytes()[:100])
    elif damage == "no provenance":  # As Snakemake left it when aggregate failed.
        provenance.unlink()
        put("results/_logs/pair/aggregate.log", "results/_logs/pair/plot.log")
    plan()


def test_a_table_that_the_provenance_does_not_list_is_the_users():
    shutil.copytree(RELEASES[0] / "results", "results")
    put("results/pair/best.csv")
    with pytest.raises(InputError, match=r"did not write: results/pair/best\.csv\. "):
        plan()


def test_tables_alone_give_us_no_right_to_a_figure():
    with ownership.writing(HERE, ownership.table_files("pair")):
        shutil.copytree(RELEASES[0] / "results/pair", "results/pair")
    plan()
    put("figures/pair.png")
    with pytest.raises(InputError, match=r"figures/pair\.png"):
        plan()


def test_a_file_is_ours_from_before_it_is_written_until_it_is_deleted():
    with pytest.raises(KeyboardInterrupt), ownership.writing(HERE, WRITTEN):
        put("results/pair/best.csv")
        raise KeyboardInterrupt
    plan()
    Path("results/pair/best.csv").unlink()
    plan()
    put("results/pair/best.csv")
    with pytest.raises(InputError, match=r"best\.csv"):
        plan()


@pytest.mark.parametrize("through_a_link", [False, True])
@pytest.mark.parametrize("key", ["dataset", "published"])
def test_a_run_never_replaces_its_own_input(key, through_a_link):
    path = "results/curves.csv" if key == "dataset" else "results/pair/published.csv"
    rows = "a,y\n" + "".join(f"{at},{at * at % 7}\n" for at in range(200))
    with ownership.writing(HERE, [path]):
        put(path, text=rows if key == "dataset" else POINTS)
    Path("link.csv").symlink_to(path)
    keys = {"target": "y", "classes": None} if key == "dataset" else {}
    with pytest.raises(InputError, match=f"reads {path}, and would also replace it"):
        plan(**keys, **{key: "link.csv" if through_a_link else path})


@pytest.mark.slow
@pytest.mark.parametrize("deleted", ["results", "results/*/"])
def test_figures_and_summaries_stay_ours_when_the_results_are_deleted(deleted, tmp_path):
    configure(tmp_path, {"pair": SMALL})
    snakemake(tmp_path)
    for folder in list(tmp_path.glob(deleted)):
        if folder.is_dir():
            shutil.rmtree(folder)
    assert Path("figures/pair.pdf").exists()
    plan()
    Figure().savefig("figures/pair.pdf")
    with pytest.raises(InputError, match=r"did not write: figures/pair\.pdf\. "):
        plan()


def run_job(order, work=lambda: None, receipts=()):
    put(log := "results/_logs/plot.log")
    code = {str(path): file_checksum(path) for path in (ROOT / "src").rglob("*.py")}
    params = type("Params", (dict,), {"code": code})(order=order)
    keys = {"params": params, "log": [log], "input": {"receipts": receipts}}
    with job(SimpleNamespace(**keys, resources={}, output={})):
        work()


def test_a_job_notices_an_edit_of_what_it_reads_even_if_it_is_undone(monkeypatch):
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("warnings.formatwarning", None)
    put("matplotlibrc", "figures/pair.png")
    order = Graph(load_config({"build": "fig07_resolvent"})).figure_order("fig07_resolvent")
    write_receipt("receipt.json", "recipe", ["figures/pair.png"])
    run_job(order, receipts=["receipt.json"])
    for path in ("matplotlibrc", "figures/pair.png"):
        put(path, text="edited")
        with pytest.raises(SystemExit, match=f"{path} was edited while"):
            run_job(order, receipts=["receipt.json"])
        put(path)

    def edit_and_undo():
        stamp = Path("matplotlibrc").stat().st_ctime_ns
        while Path("matplotlibrc").stat().st_ctime_ns == stamp:
            put("matplotlibrc")

    with pytest.raises(SystemExit, match="matplotlibrc was edited while"):
        run_job(order, edit_and_undo)


def test_an_edited_receipt_is_out_of_date():
    put("table.csv")
    write_receipt(path := Path("receipt.json"), "recipe", ["table.csv"], {"seed": 1})
    assert is_current(path, "recipe")
    path.write_text(path.read_text().replace('"seed": 1', '"seed": 2'))
    assert not is_current(path, "recipe")


def test_the_points_that_reach_a_job_are_those_that_were_planned():
    put("points.csv", text=POINTS)
    config = load_config({"build": "a", "experiments": {"a": SMALL | {"published": "points.csv"}}})
    order = Graph(config).table_order("a")
    put("points.csv", text=POINTS.replace("0.5", "77.5"))
    assert order["points"]["columns"]["value"] == [0.5]
    assert Graph(config).table_order("a")["recipe"] != order["recipe"]


@pytest.mark.slow
def test_plain_snakemake_names_all_such_files_before_any_job(tmp_path):
    put(*(mine := ["figures/small.png", "results/small/best.csv", "results/report.html"]))
    before = outputs(configure(tmp_path))
    for words in ([], ["--delete-all-output"]):
        output = snakemake(tmp_path, *words, fails=True)
        assert all(path in output for path in mine) and "Traceback" not in output
        assert not jobs(output) and outputs(tmp_path) == before


@pytest.mark.slow
def test_a_bad_line_or_a_failed_job_keeps_the_old_tables(built, copy):
    (copy / "points.csv").write_text(POINTS.replace("0.5", "much"))
    configure(copy, {"small": SMALL | {"published": "points.csv"}})
    assert not jobs(snakemake(copy, fails=True)) and outputs(copy) == outputs(built)

    next(copy.glob("results/_work/small/theory.*")).write_text("damaged")
    snakemake(configure(copy), "--forcerun", "aggregate", fails=True)
    assert outputs(copy) == outputs(built)


def test_a_test_file_that_is_too_short_is_refused_at_planning():
    rows = [f"{at},{at * at % 7}\n" for at in range(200)]
    put("train.csv", text="a,y\n" + "".join(rows[:170]))
    put("test.csv", text="a,y\n" + "".join(rows[170:]))
    own = SMALL | {"dataset": "train.csv", "test_dataset": "test.csv", "target": "y"}
    graph = Graph(load_config({"build": "a", "experiments": {"a": own | {"classes": None}}}))
    with pytest.raises(InputError, match=r"experiments\.a: .*30"):
        Guard(graph, []).must_rebuild(HERE, "none.json", graph.table_order("a"), [], "a")
