"""Parsing config files and `--config` words, within limits, and without guessing any type.

Ordinary YAML turns `NO` into False and `2024_01` into 202401. Here every value stays text until the
reader of its key sees it. Only an unquoted `null`, `None` or `~`, or nothing at all, is no value.
"""

import re
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import yaml

from rffcurves.base.errors import InputError

MOST_BYTES = 2_000_000
MOST_VALUES = 500_000
DEEPEST = 20
STRAYS = {
    r"^\s*(```|~~~)": "is a Markdown code fence. Delete the fences.",
    "[\xa0\u2007\u202f]": "has a no-break space, as pasted text may. Retype its spaces.",
    r"^[ -]*\t": "is indented with a tab, which YAML forbids. Indent with spaces.",
}
"""What an editor or a paste leaves in a line, and what to say if that line is then at fault."""
_Parser: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _TextLoader(_Parser):  # type: ignore[misc]
    yaml_implicit_resolvers: dict[str, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and not key.tag.endswith("merge"):
                key.tag = "tag:yaml.org,2002:str"
                line = key.start_mark.line + 1
                _refuse_strays([key.value], line)  # They can pass for a part of the key.
                if key.value in seen:
                    raise InputError(f"line {line} repeats {key.value!r}. Rename or remove one.")
                seen.add(key.value)
        return dict(super().construct_mapping(node, deep))


_NULL = re.compile(r"(~|null|Null|NULL|None|)$")
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", _NULL, ["~", "n", "N", ""])
_TextLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), ["<"])


def read_yaml(path: str | Path) -> dict[str, Any]:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"it is over the limit of {MOST_BYTES:,} bytes. Use ranges or sweeps.")
        text = content.decode("utf-8-sig")
        document = _parse(text) or {}
        if isinstance(document, dict) and "__use_yte__" in document:
            import yte  # It is a template, which Snakemake allows in any config file.

            document = yte.process_yaml(text, require_use_yte=True) or {}
        if not isinstance(document, dict):
            _refuse_strays(text.splitlines(), 1)
            raise InputError("it must hold keys and values, such as `build: [mine]`.")
        if all(value in (None, {}) for value in document.values()):
            raise InputError(
                "it sets nothing. Save your settings in it, such as `build: [mine]`, or leave out "
                "--configfile to build the default experiments."
            )
    except OSError as error:
        raise InputError(f"Cannot read the config file {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return document


def read_words(words: Iterable[str]) -> list[dict[str, Any]]:
    """Return a document for each KEY=VALUE of `--config`."""
    documents = []
    for word in words:
        key, equals, value = word.partition("=")
        if not equals or "." in key:
            raise InputError(
                f"--config takes KEY=VALUE, with a key of the top level, and not {word!r}. Write "
                "a nested key as in: 'experiments={fig04_double_descent: {n_train: 300}}'"
            )
        if not value.strip():  # As an unset variable of the shell leaves it.
            raise InputError(f"--config {key}= has no value. Give one, or null for the default.")
        is_yaml = ": " in value or value.lstrip()[:1] in "[{'\"" or value in ("null", "None")
        try:
            documents.append({key: _parse(value) if is_yaml else value})
        except InputError as error:
            raise InputError(f"--config {key}: {error}") from None
    return documents


def _parse(text: str) -> Any:
    try:
        _check_size(text)
        return yaml.load(text, _TextLoader)
    except yaml.YAMLError as error:
        if "nesting depth" in str(error):  # The parser looks ahead, and has a limit of its own.
            raise InputError(f"it is nested past the limit of {DEEPEST}. Flatten it.") from None
        if mark := getattr(error, "problem_mark", None):
            # The parser may notice a fault only on the next line.
            for at in (mark.line, max(mark.line - 1, 0)):
                _refuse_strays(text.splitlines()[at : at + 1], at + 1)
        said = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"it is not valid YAML: {said}") from None


def _refuse_strays(lines: Iterable[str], first_number: int) -> None:
    for number, line in enumerate(lines, first_number):
        for pattern, problem in STRAYS.items():
            if re.search(pattern, line.partition("#")[0]):
                raise InputError(f"line {number} {problem}") from None


def _check_size(text: str) -> None:
    """Measure the document as if its aliases were written out, before any of it is built."""
    anchors: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []  # Each one's anchor, first value and depth.
    count = 0
    for event in yaml.parse(text, _Parser):
        size, depth, line = 1, 0, getattr(event.start_mark, "line", 0) + 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count, 0))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, first, inner = opened.pop()
            size, depth = 0, inner + 1
            anchors[anchor] = count - first, depth
        elif isinstance(event, yaml.AliasEvent):
            if any(event.anchor == anchor for anchor, _, _ in opened):
                raise InputError(f"line {line}: *{event.anchor} stands inside itself. Remove it.")
            size, depth = anchors.get(event.anchor, (1, 0))
        count += size
        if opened:
            opened[-1] = (*opened[-1][:2], max(opened[-1][2], depth))
        if len(opened) + depth > DEEPEST:
            raise InputError(f"line {line} is nested past the limit of {DEEPEST}. Flatten it.")
        if count > MOST_VALUES:
            raise InputError(
                f"by line {line} it has over {MOST_VALUES:,} values, counting each alias in full. "
                "That is the limit. Use a range, such as {log10: [-4, 2], points: 25}."
            )
