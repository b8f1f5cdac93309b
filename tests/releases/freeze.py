"""Store what a release makes, so that every later one is tested against it.

usage: python tests/releases/freeze.py COMMIT tests/releases/format-N

The folder holds the inputs: `config.yaml`, `flats.csv` and `program.py`. This adds `results/`,
`values.json` and the pickles, all made by the code of COMMIT.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

commit, folder = sys.argv[1], Path(sys.argv[2]).resolve()
with TemporaryDirectory() as scratch:
    checkout, work = Path(scratch, "checkout"), Path(scratch, "work")
    subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[2], checkout], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=checkout, check=True)
    shutil.copytree(folder, work, ignore=shutil.ignore_patterns("results"))
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    for words in (
        ["-m", "rffcurves", "reproduce", "--cores", "2", "--configfile", "config.yaml"],
        [folder / "program.py"],
    ):
        subprocess.run([sys.executable, *words], cwd=work, env=environment, check=True)
    private = shutil.ignore_patterns("_*", "report.html")
    shutil.copytree(work / "results", folder / "results", ignore=private, dirs_exist_ok=True)
    for path in [work / "values.json", *work.glob("*.pickle")]:
        shutil.copy(path, folder)
