"""Store what a release makes, so that every later one is tested against it.

usage: python tests/releases/freeze.py COMMIT tests/releases/format-N

The folder holds the inputs: `config.yaml`, `program.py` and the files that they read. This adds
`results/`, `values.json`, the pickles and `other_files.json`, all made by the code of COMMIT. The
last stands for the rest of the working folder: the receipts whole, and the figures, the report and
the logs by their names alone, since they are large or name this machine.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

commit, folder = sys.argv[1], Path(sys.argv[2]).resolve()
with TemporaryDirectory() as scratch:
    checkout, work = Path(scratch, "checkout"), Path(scratch, "work").resolve()
    subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[2], checkout], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=checkout, check=True)
    shutil.copytree(folder, work, ignore=shutil.ignore_patterns("results"))
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    for words in (
        ["-m", "rffcurves", "reproduce", "--cores", "2", "--configfile", "config.yaml"],
        [work / "program.py"],
    ):
        subprocess.run([sys.executable, *words], cwd=work, env=environment, check=True)
    private = shutil.ignore_patterns("_*", "report.html")
    shutil.copytree(work / "results", folder / "results", ignore=private, dirs_exist_ok=True)
    # An advice names its file by the whole path. A blank of the same length keeps a pickle valid.
    for path in [work / "values.json", *work.glob("*.pickle")]:
        blanked = path.read_bytes().replace(bytes(work), b"/".ljust(len(bytes(work)), b"_"))
        (folder / path.name).write_bytes(blanked)
    names = ("figures/**/*.*", "results/report.html", "results/_logs/**/*.log")
    others = {path: "" for pattern in names for path in work.glob(pattern)}
    others |= {path: path.read_text("utf-8") for path in work.glob("results/_work/_receipts/*")}
    listed = {str(path.relative_to(work)): others[path] for path in sorted(others)}
    (folder / "other_files.json").write_text(json.dumps(listed, indent=0) + "\n")
