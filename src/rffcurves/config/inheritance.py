"""Overrides, `extends` and `sweep`: from the definitions as written to one for each experiment."""

import re
from itertools import product
from typing import Any

from rffcurves.core.errors import ConfigError, suggest

Definition = dict[str, Any]
# A name becomes a folder and a file, and stands in Snakemake's patterns and in the report.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,149}")
IMAGE_KEYS = ("classes", "pool_size", "split")
FILE_KEYS = ("target", "drop", "delimiter", "decimal", "encoding", "header_row")


def overlay(base: Definition, changes: Definition) -> Definition:
    """Return `base` with `changes`. Each key is replaced whole, except that `plot` is merged."""
    replaced: set[str] = set()
    if any(changes.get(key) is not None for key in ("ratio", "n_frequencies")):
        replaced |= {"ratio", "n_frequencies"}
    if changes.get("target") is not None:
        replaced |= set(IMAGE_KEYS)
    if changes.get("classes") is not None:
        replaced |= set(FILE_KEYS)
    merged = {key: value for key, value in base.items() if key not in replaced} | changes
    if base.get("plot") and changes.get("plot"):
        merged["plot"] = base["plot"] | changes["plot"]
    return merged


def inherit(
    name: str, definitions: dict[str, Definition], chain: tuple[str, ...] = ()
) -> Definition:
    own = dict(definitions[name])
    parent = own.pop("extends", None)
    if parent is None:
        return own
    key = f"experiments.{name}.extends"
    if parent not in definitions:
        raise ConfigError(
            key, f"no experiment is called {parent!r}. {suggest(parent, definitions)}"
        )
    if parent in (*chain, name):
        raise ConfigError(key, f"{' -> '.join([*chain, name, parent])} is a circle. Break it.")
    base = inherit(parent, definitions, (*chain, name))
    if base.get("sweep"):  # A value given here ends the parent's sweep over that key.
        base["sweep"] = {key: values for key, values in base["sweep"].items() if key not in own}
    return overlay(base, own)


def unroll(name: str, definition: Definition) -> list[tuple[str, Definition]]:
    """Return a named definition for each combination of the sweep, or just the one."""
    base = dict(definition)
    sweep = base.pop("sweep", None) or {}
    members = []
    for values in product(*sweep.values()):
        changes = dict(zip(sweep, values, strict=True))
        parts = [f"{key}-{_slug(value)}" for key, value in changes.items()]
        members.append(("_".join([name, *parts]), overlay(base, changes)))
    return members


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise ConfigError(
            "experiments",
            f"{name!r} cannot name an experiment. Use up to 150 letters, digits, _ and -, "
            "starting with a letter or a digit.",
        )


def _slug(value: Any) -> str:
    text = re.sub(r"(?<=\d)\.(?=\d)", "p", str(value))
    return "-".join(re.findall(r"[A-Za-z0-9]+", re.sub(r"(?<![A-Za-z0-9])-(?=\d)", "m", text)))
