"""Where the package and its workflow are, in a checkout and in an install."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the repository's workflow files in _workflow/.
WORKFLOW = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parents[1]
