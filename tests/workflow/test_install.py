"""`rffcurves reproduce` from a wheel and from a git URL, outside the checkout.

The dependencies are borrowed from this environment, so that no index is asked. `.ci/run` also
installs the wheel with its own.
"""

import json
import shutil
import site
import sys
import venv

import pytest

from runner import configure, copy_checkout, outputs, run


def install(requirement, folder):
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    run([folder / "bin/python", "-m", "pip", "install", *offline, requirement], cwd=folder)
    return folder / "bin/rffcurves"


def reproduces(rffcurves, folder, built):
    options = ["--cores", "8", "--configfile", "mine.yaml"]
    run([rffcurves, "reproduce", *options], cwd=configure(folder))
    ours, expected = outputs(folder), outputs(built)
    assert ours.keys() == expected.keys()
    return all(ours[name] == expected[name] for name in ours if not name.endswith(("json", "html")))


@pytest.mark.slow
def test_from_a_wheel(built, tmp_path):
    source = copy_checkout(tmp_path / "source")
    run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path], cwd=source)
    shutil.rmtree(source)
    rffcurves = install(next(tmp_path.glob("*.whl")), tmp_path / "mes outils é")
    assert reproduces(rffcurves, tmp_path / "my résultats", built)

    output = run([rffcurves, "reproduce", "--dry-run", "--directory", "else where"], cwd=tmp_path)
    assert "figures/fig01_kernel_correction.pdf" in output
    assert (tmp_path / "else where/.snakemake").is_dir()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.slow
def test_from_a_git_url(built, tmp_path):
    source = copy_checkout(tmp_path / "source")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=test"]):
        run([*git, *words], cwd=source)
    rffcurves = install(f"git+{source.as_uri()}", tmp_path / "tools")
    assert reproduces(rffcurves, tmp_path / "work", built)
    provenance = json.loads((tmp_path / "work/results/small/provenance.json").read_bytes())
    assert provenance["commit"] == run(["git", "rev-parse", "HEAD"], cwd=source).strip()
