"""A hook of the build: the README as PyPI must have it, where a relative link leads nowhere.

Such links are made to start at `Repository`, a GitHub address under [project.urls]. Without that
entry they become the files' names, which the source distribution holds.
"""

import re
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

RELATIVE_LINK = re.compile(r"(!?)\[([^\]]*)\]\((?!\w+:|#)([^)#]+)(#[^)]*)?\)")


def for_pypi(readme: str, repository: str | None) -> str:
    def rewrite(link: re.Match[str]) -> str:
        image, text, path, anchor = link.groups("")
        if repository:
            view = "raw" if image else "blob"
            return f"{image}[{text}]({repository.rstrip('/')}/{view}/HEAD/{path}{anchor})"
        return f"`{path}`" if text == path else f"{text} (`{path}`)"

    return RELATIVE_LINK.sub(rewrite, readme)


class ReadmeHook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        readme = Path(self.root, "README.md").read_text(encoding="utf-8")
        text = for_pypi(readme, metadata.get("urls", {}).get("Repository"))
        metadata["readme"] = {"content-type": "text/markdown", "text": text}
