"""Reading the keys of a definition, each by the reader that its declaration names."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from rffcurves.core.errors import ConfigError, InputError, suggest
from rffcurves.core.schema.data import File, Gaussian, Images
from rffcurves.core.schema.experiment import Experiment, Plot
from rffcurves.core.schema.grid import RATIO
from rffcurves.core.schema.keys import own_keys
from rffcurves.core.schema.setups import KINDS, PARTS, SIZES
from rffcurves.core.schema.values import BadValue, Choice, Reader, invalid, text

Definition = dict[str, Any]
"""The keys that were written for an experiment, with their values read. None unsets a key."""

MOST_MISTAKES = 20
MOST_AXIS_VALUES = 2_000_000
HOLDERS = (*reversed(KINDS.values()), Images, File, Gaussian, *PARTS.values(), Experiment)
READERS: dict[str, Reader] = {
    **{name: each.key.read for holder in HOLDERS for name, each in own_keys(holder).items()},
    "n_train": SIZES,  # One number or several, depending on the kind.
    "ratio": RATIO.read,
    "kind": Choice(tuple(KINDS)),
    "extends": text,
}
PLOT_READERS = {name: each.key.read for name, each in own_keys(Plot).items()}
OTHER_NAMES = {
    **dict.fromkeys(("lambda", "λ", "alpha", "ridge", "regularization"), "penalty"),
    **dict.fromkeys(("N", "n_components", "n_features", "frequencies"), "n_frequencies"),
    **dict.fromkeys(("n", "n_samples", "samples"), "n_train"),
    **dict.fromkeys(("bandwidth", "γ", "sigma"), "gamma"),
}
"""What papers and scikit-learn call our keys."""


@dataclass
class Mistakes:
    """Collects what is wrong, so that one message can name it all."""

    found: list[str] = field(default_factory=list)
    axis_values: int = 0

    @contextmanager
    def at(self, where: str) -> Iterator[None]:
        """Note a refusal in the block, under the key `where`, and go on after the block."""
        try:
            yield
        except BadValue as error:
            self.add(".".join(filter(None, (where, error.part))) + f": {error}")
        except ConfigError as error:
            self.add(f"{where}.{error}")

    def add(self, message: str) -> None:
        if message not in self.found:
            self.found.append(message)
        if len(self.found) == MOST_MISTAKES:
            self.raise_any()

    def count(self, values: int) -> None:
        """Stop before the axes of many experiments fill the memory between them."""
        self.axis_values += values
        if self.axis_values > MOST_AXIS_VALUES:
            raise InputError(
                f"experiments: their axes have over {MOST_AXIS_VALUES:,} values in all, which is "
                "the limit. Use fewer points, or fewer experiments."
            )

    def raise_any(self) -> None:
        if self.found:
            raise InputError("\n".join(self.found))


def key_advice(name: str, known: Mapping[str, object] | list[str]) -> str:
    meant = OTHER_NAMES.get(name, OTHER_NAMES.get(name.lower(), ""))
    return f"Did you mean {meant!r}?" if meant in known else suggest(name, known)


def unknown_key(name: str, known: Mapping[str, object] | list[str]) -> BadValue:
    return BadValue(f"unknown key. {key_advice(name, known)}")


def mapping(value: object, example: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise invalid(value, f"Expected keys and values, as in {example}.")
    return {str(name): item for name, item in value.items()}


def read_keys(
    written: Mapping[str, Any], readers: Mapping[str, Reader], where: str, mistakes: Mistakes
) -> Definition:
    definition: Definition = {}
    for name, value in written.items():
        with mistakes.at(f"{where}.{name}".lstrip(".")):
            if name not in readers:
                raise unknown_key(name, readers)
            definition[name] = None if value is None else readers[name](value)
            mistakes.count(len(definition[name]) if isinstance(definition[name], tuple) else 0)
    return definition


def experiment_readers(where: str, mistakes: Mistakes) -> dict[str, Reader]:
    """Return the readers of all an experiment's keys except `sweep`."""

    def plot(value: object) -> Definition:
        written = mapping(value, "{x: penalty, y: test_mse}")
        return read_keys(written, PLOT_READERS, f"{where}.plot", mistakes)

    return READERS | {"plot": plot}


def without_nulls(definition: Mapping[str, Any]) -> Definition:
    return {name: value for name, value in definition.items() if value is not None}
