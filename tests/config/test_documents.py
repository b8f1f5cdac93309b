"""Config files and --config words: text stays text, and nothing runs away."""

import json
import sys

import pytest

from rffcurves.base.errors import InputError
from rffcurves.config.documents import read_words, read_yaml
from rffcurves.config.load import layers_of, load_config
from runner import ROOT, linux_only, run, snakemake, ulimit

START = "build: [e]\nexperiments:\n  e: "
KEYS = "dataset: mnist, classes: [3, 7], n_train: 50"


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.yaml").write_text(text, encoding)
    return tmp_path / "mine.yaml"


@pytest.mark.parametrize(
    ("written", "meant"),
    [("NO", "NO"), ('"None"', "None"), ("2024_01", "2024_01"), ("1.50", "1.50"), ("1:30", "1:30")],
)
def test_text_stays_text(written, meant, tmp_path):
    own = f"dataset: {__file__}, target: {written}, drop: [{written}], n_train: 5, ratio: 1"
    config = load_config(read_yaml(saved(tmp_path, f"{START}{{{own}, penalty: 1}}")))
    data = config.experiments["e"].setups[0].data
    assert (data.target, data.reading.drop) == (meant, (meant,))
    assert load_config(*read_words([f"data_dir={written}"])).data_dir == meant


def test_a_word_replaces_a_files_axis(tmp_path):
    text = f"{START}{{{KEYS}, n_frequencies: 7, penalty: {{log10: [0, 1], points: 2}}, gamma: 2}}"
    word = "experiments={e: {ratio: [0.5, 2], penalty: {linear: [1, 3], points: 3}, gamma: null}}"
    (setup,) = load_config(*layers_of([saved(tmp_path, text)], [word])).experiments["e"].setups
    assert (setup.grid.n_frequencies, setup.grid.penalty) == ((25, 100), (1, 2, 3))
    assert setup.model.gamma == 0.5


def test_anchors_merges_and_json(tmp_path):
    text = f"{START}&base {{{KEYS}, ratio: 1, penalty: 1}}\n  f: {{<<: *base, n_train: 60}}"
    document = read_yaml(saved(tmp_path, text))
    assert load_config(document).experiments["f"].setups[0].grid.n_frequencies == (60,)
    assert read_yaml(saved(tmp_path, json.dumps(document, indent="\t"))) == document


@pytest.mark.parametrize(
    "text",
    ["", " \n", "# build: [e]\n", "null", "{}", "---\n", "\ufeff", "build:\nexperiments: {}"],
)
def test_a_file_that_sets_nothing_is_refused(text, tmp_path):
    with pytest.raises(InputError, match=r"mine\.yaml: it sets nothing"):
        layers_of([saved(tmp_path, text)], [])


@pytest.mark.slow
@pytest.mark.parametrize(("text", "words"), [("", "keys at top level"), ("{}", "it sets nothing")])
def test_plain_snakemake_builds_nothing_from_such_a_file(text, words, tmp_path):
    saved(tmp_path, text)
    assert words in snakemake(tmp_path, "--dry-run", fails=True)


def test_an_empty_build_is_not_taken_for_the_default(tmp_path):
    with pytest.raises(InputError, match="build: names no experiment"):
        load_config(read_yaml(saved(tmp_path, "seed: 1\nbuild:\n#  - fig04_double_descent")))
    with pytest.raises(InputError, match="--config build= has no value"):
        read_words(["build="])


def test_null_returns_a_key_of_the_top_level_to_its_default():
    config = load_config(
        {"seed": 4, "data_dir": "here"}, *read_words(["seed=null", "data_dir=null"])
    )
    assert (config.seed, config.data_dir) == (0, None)


def doubling(levels):
    lines = [f"a{at}: &a{at} [*a{at - 1}, *a{at - 1}, *a{at - 1}]" for at in range(1, levels)]
    return "\n".join(["a0: &a0 [1, 2, 3]", *lines])


TEN = list(range(1, 11))
REFUSED = {
    "aliases": (doubling(18), "over 500,000 values"),
    "itself": (f"{START}&x {{plot: *x}}", "*x stands inside itself"),
    "nested": (f"{START}{{penalty: {'[' * 3000}{']' * 3000}}}", "nested past the limit of 20"),
    "twice": (f"{START}{{}}\n  e: {{}}", "line 4 repeats 'e'"),
    "long": ("#" * 3_000_000, "limit of 2,000,000 bytes"),
    "sweep": (
        f"{START}{{sweep: {dict.fromkeys(('gamma', 'ratio', 'penalty', 'runs', 'n_test'), TEN)}}}",
        "the limit is 10,000",
    ),
    "ranges": (
        f"{START}&e {{penalty: {{log10: [0, 1], points: 100000}}}}"
        + "".join(f"\n  e{at}: *e" for at in range(5000)),
        "over 2,000,000 values in all",
    ),
    "days": (f"{START}{{{KEYS}, n_frequencies: 1e13, penalty: 1}}", "14 days for one job"),
}


@linux_only
@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.slow
def test_a_runaway_config_gets_one_message_in_little_memory(name, tmp_path):
    cap = ulimit("AS", 1_500_000_000)
    text, words = REFUSED[name]
    command = [sys.executable, "-m", "rffcurves", "reproduce", "--directory", tmp_path]
    command += ["--configfile", saved(tmp_path, text)]
    output = run(command, fails=True, warm=True, preexec_fn=cap, cwd=ROOT / "src")
    assert words in output and len(output.splitlines()) == 1


@pytest.mark.parametrize(
    ("text", "encoding", "words"),
    [
        ("seed: 1\n# réglages", "cp1252", "line 2 is not UTF-8"),
        ("build: [a", "utf-8", "not valid YAML"),
        ("- a", "utf-8", "must hold keys and values"),
    ],
)
def test_a_file_that_is_no_config(text, encoding, words, tmp_path):
    with pytest.raises(InputError, match=words):
        read_yaml(saved(tmp_path, text, encoding))


def test_a_dotted_word_is_shown_the_nested_form():
    with pytest.raises(InputError, match="Write a nested key as in"):
        read_words(["experiments.a.runs=1"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("experiments:\n\te: {}", "line 2 is indented with a tab"),
        ("experiments:\n  e:\n    runs: 1\n\tseed: 2", "line 4 is indented with a tab"),
        ("experiments:\n\xa0\xa0e: {}", "line 2 has a no-break space"),
        ("seed:\xa01", "line 1 has a no-break space"),
        ("seed:\xa01\nbuild: [e]", "line 1 has a no-break space"),
        ("```yaml\nseed: 1\n```", "line 1 is a Markdown code fence"),
        ("seed: 1\n```", "line 2 is a Markdown code fence"),
    ],
)
def test_what_a_paste_leaves_behind_is_named(text, words, tmp_path):
    with pytest.raises(InputError, match=words):
        read_yaml(saved(tmp_path, text))


def test_tabs_and_no_break_spaces_are_fine_in_values_and_comments(tmp_path):
    text = "data_dir: my\xa0data\t# a\xa0folder"
    assert read_yaml(saved(tmp_path, text)) == {"data_dir": "my\xa0data"}
