"""Print a pip constraints file that pins each dependency to the lowest version it allows.

    python .ci/lowest.py > lowest.txt
    pip install --constraint lowest.txt .

The extras are included where they state a lower bound. A constraint installs nothing by itself.
"""

import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

PYPROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"


def lowest_pin(text: str) -> str | None:
    """Turn `name[extra]>=1.2,<2` into `name==1.2`. Return None if there is no lower bound."""
    requirement = Requirement(text)
    for clause in requirement.specifier:
        if clause.operator in (">=", "~=", "=="):
            return f"{requirement.name}=={clause.version}"
    return None


def main() -> None:
    project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]
    required = project["dependencies"]
    if unbounded := [text for text in required if not lowest_pin(text)]:
        sys.exit(f"Give {', '.join(unbounded)} a lower bound (>=) in {PYPROJECT.name}.")
    optional = [text for extra in project["optional-dependencies"].values() for text in extra]
    print(*filter(None, map(lowest_pin, required + optional)), sep="\n")


if __name__ == "__main__":
    main()
