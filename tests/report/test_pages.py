"""The report and the generated docs, on Figure 4's real theory and on made-up tables."""

import base64
import re

import numpy as np
import pandas as pd
import pytest

from experiments import build, define
from made_up import made_up, near_published
from rffcurves.config.load import load_config
from rffcurves.report import pages as docs
from rffcurves.report.findings import audit, read_audit
from rffcurves.report.pages import write_report
from rffcurves.report.render import Entry, inference
from rffcurves.store.results import write_table
from runner import ROOT, SMALL

FIGURE_4 = "fig04_double_descent"


@pytest.fixture(scope="module")
def figure_4(tmp_path_factory):
    """The shipped figure, on two data draws."""
    experiment = define({"runs": 2, "dense": None}, FIGURE_4)
    return build(experiment, tmp_path_factory.mktemp("audit"))


def ranked(deviations):
    """A ranking in which the pairs that are not named deviate by 50%."""
    return near_published("ranking_fig04", lambda at: 1 + deviations.get(at.swept["classes"], 0.5))


@pytest.fixture(scope="module")
def ranking():
    return ranked({"8 9": 0.02, "3 7": 0.3})


def stored_audit(results, folder):
    """The pages read the findings from the audit's files."""
    findings, paths = audit(results), (folder / "replication.csv", folder / "claims.csv")
    write_table(paths[0], findings.replication)
    write_table(paths[1], findings.claims)
    return read_audit(*paths)


def report(results, folder, **options):
    figures = [folder / f"{result.name}.png" for result in results]
    for figure in figures:
        figure.write_bytes(b"A picture.")
    write_report(results, figures, stored_audit(results, folder), folder / "page.html", **options)
    return (folder / "page.html").read_text("utf-8")


def counts(page, row):
    return re.findall(r">(\d+)<", re.search(f'<tr><td><a href="#{row}">.*', page)[0])


@pytest.mark.slow
def test_figure_4s_real_theory_misses_one_panel(figure_4):
    theory = audit([figure_4]).replication.query("source == 'theory'").set_index("penalty")
    assert theory["points"].tolist() == [28, 29, 29, 29]
    assert theory.index[theory["median_deviation"] > 0.1].tolist() == [1]


@pytest.mark.slow
def test_the_report_stands_alone(figure_4, tmp_path):
    (tmp_path / "published").mkdir()
    (tmp_path / "published" / f"{FIGURE_4}.png").touch()
    page = report([figure_4], tmp_path)
    assert page.index('id="points-1"') < page.index("<img") < page.index('id="provenance"')
    assert page.count("<img") == 2 and "δ<sub>s</sub> = tr(K<sub>s</sub>" in page
    assert "Liao" in page and "Belkin" not in page and "Louart" not in page
    assert not re.search(r"nan\b", re.sub(r'"data:[^"]*"', "", page))
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(link.startswith(("data:", "#")) for link in links) and "<script" not in page
    assert {link[1:] for link in links if link[0] == "#"} <= set(re.findall(r'id="(.*?)"', page))
    assert f"data:text/csv;base64,{base64.b64encode(figure_4.csv).decode()}" in links


@pytest.mark.slow
def test_belkin_and_the_rankings_are_counted_apart_from_the_papers_panels(ranking, tmp_path):
    def factor(at):
        return np.where(at.penalty == 1, 1.3, 1) + 0.4 * (at.penalty == 10) * (-1) ** at.index

    results = [near_published(FIGURE_4, factor), near_published("belkin_simulated", lambda at: 2)]
    page = report([*results, ranking], tmp_path)
    assert counts(page, "points-1") == ["2", "1", "1"] and counts(page, "points-2") == [
        "0",
        "0",
        "5",
    ]
    assert "<td>45</td>" in page


@pytest.mark.parametrize(
    ("deviations", "words"),
    [
        ({"8 9": 0.02, "3 7": 0.3}, "3 v 7 is number 2, at 30.0%. Every other is ruled out"),
        ({"8 9": 0.02, "2 6": 0.07}, "replicates with 8 v 9, 2 v 6. So these data draws do not"),
        ({"8 9": 0.2}, "Every one is ruled out"),
    ],
)
@pytest.mark.slow
def test_a_pair_is_inferred_only_if_the_others_are_ruled_out(ranking, deviations, words):
    table = audit([ranking]).replication
    values = table["panel"].str.removeprefix("classes=").map(deviations).fillna(0.5)
    verdicts = np.where(values < 0.1, "replicated", "not replicated")
    text = inference(Entry.of(ranking, table.assign(median_deviation=values, verdict=verdicts)))
    assert text.startswith("Of the 45 that were tried, 8 v 9 is the closest") and words in text


def test_a_users_text_stays_text(tmp_path):
    target = "<script>alert(1)</script> $\\frac$ {{ 6 * 7 }}"
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=["a", "b", target])
    table.to_csv(tmp_path / "<b>.csv", index=False)
    own = {"dataset": str(tmp_path / "<b>.csv"), "target": target, "classes": None, "penalty": 1}
    experiment = define(SMALL | own)
    page = report([build(experiment, tmp_path)], tmp_path, title="<b>Mine")
    assert "<script" not in page and "<b>" not in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt; $\\frac$ {{ 6 * 7 }}" in page


def test_a_users_study_has_its_title_settings_and_warnings_and_no_paper(tmp_path):
    rows = np.random.default_rng(0).normal(size=(100, 3))
    table = pd.DataFrame(rows, columns=["a", "b", "y"]).assign(copy=lambda t: t["y"])
    table.to_csv(tmp_path / "leaky.csv", index=False)
    result = build(
        define(SMALL | {"dataset": "leaky.csv", "target": "y", "classes": None}), tmp_path
    )
    page = re.sub(r'"data:[^"]*"', "", report([result], tmp_path, title="Does it leak?"))
    assert "<h1>Does it leak?</h1>" in page and "<code>n_train: 60</code>" in page
    assert any("copy" in warning for warning in result.provenance["warnings"])
    assert re.search("Warning.*copy", page)
    assert not re.search("Liao|Belkin|Louart|paper|replicat|erdict", page)


@pytest.fixture
def refresh(tmp_path, monkeypatch):
    """Write the docs of a project whose default run is Figure 4, and return one of the pages."""

    def write(results, page="replication.md", **experiments):
        config = load_config({"build": [FIGURE_4], "experiments": experiments})
        monkeypatch.setattr(docs, "load_config", lambda: config)
        docs.write_docs(results, [], stored_audit(results, tmp_path), tmp_path)
        return (tmp_path / page).read_text("utf-8")

    return write


@pytest.mark.slow
def test_findings_on_request_last_until_their_settings_change(refresh, figure_4, ranking):
    default = refresh([figure_4])
    both = refresh([ranking])
    section = both.removeprefix(default)
    assert "| λ = 1 |" in default and both.startswith(default)
    assert "rffcurves reproduce ranking_fig04" in section and "| 1 | 8 v 9 | 2.0% |" in section
    assert refresh([figure_4]) == refresh([figure_4, ranking]) == both
    assert refresh([figure_4], ranking_fig04={"n_train": 400}) == default


@pytest.mark.slow
def test_changed_settings_do_not_reach_the_docs(refresh, figure_4, capsys):
    default = refresh([figure_4])
    assert refresh([made_up(FIGURE_4, lambda at: {}, n_test=7)]) == default
    assert "stay as they were" in capsys.readouterr().err


def test_make_gallery_builds_all_that_the_gallery_shows(refresh, figure_4):
    shown = re.findall(r"\(gallery/(\w+)\.png\)", refresh([figure_4], "gallery.md"))
    on_request = re.search(r"build=(.*)", (ROOT / "Makefile").read_text())[1].split(",")
    assert shown == [FIGURE_4, *on_request] and len(on_request) == 2


def test_the_gallery_shows_a_figure_under_its_published_points(tmp_path):
    results = [
        near_published("belkin_simulated", lambda at: 1),
        made_up("full_mnist", lambda at: {}),
    ]
    figures = [tmp_path / f"{result.name}.png" for result in results]
    (tmp_path / "published").mkdir()
    for figure in (*figures, tmp_path / "published" / figures[0].name):
        figure.write_text(figure.parent.name)
    docs.write_docs(results, figures, stored_audit(results, tmp_path), tmp_path)
    kept = [(tmp_path / "gallery" / figure.name).read_text() for figure in figures]
    assert kept == ["published", tmp_path.name]
