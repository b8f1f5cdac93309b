"""What Snakemake's workflow catalogue asks of a repository that it lists with standard usage."""

import re

import yaml

from rffcurves.config.load import load_config
from runner import ROOT


def test_the_catalogue_finds_the_workflow():
    readme = (ROOT / "README.md").read_text("utf-8").lower()
    assert {"snakemake", "workflow"} <= set(re.findall(r"\w+", readme))
    (included,) = re.findall(r'include: "(.*)"', (ROOT / "workflow/Snakefile").read_text("utf-8"))
    assert (ROOT / "workflow" / included).samefile(ROOT / "Snakefile")
    usage = yaml.safe_load((ROOT / ".snakemake-workflow-catalog.yml").read_bytes())["usage"]
    assert usage["software-stack-deployment"]["conda"]


def test_the_template_and_the_example_are_valid_configs():
    (example,) = re.findall(
        r"```yaml(.*?)```", (ROOT / "config/README.md").read_text("utf-8"), re.S
    )
    for text in (example, (ROOT / "config/config.yaml").read_text("utf-8")):
        assert "fig04_double_descent" in load_config(yaml.safe_load(text)).build
