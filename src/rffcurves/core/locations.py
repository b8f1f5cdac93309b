"""Where the package and its workflow are, and where a path that a user typed leads."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the repository's workflow files in _workflow/.
WORKFLOW = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]
PAPERS = PACKAGE / "papers"


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expand a leading ~. Unlike `Path.expanduser`, this accepts a file called "~name.csv"."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
