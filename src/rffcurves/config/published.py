"""The key `published`, which ties a paper's points and its protocol to a figure as it was defined.

Both apply only while the experiment measures what it did where the key was given. An experiment
that extends it, or that a later file changes, is an experiment of its own and gets neither.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any

from rffcurves.config.definitions import (
    READERS,
    Definition,
    Mistakes,
    mapping,
    read_keys,
    without_nulls,
)
from rffcurves.config.experiments import experiments_of
from rffcurves.config.inheritance import inherit, overlay
from rffcurves.core.errors import ConfigError, InputError
from rffcurves.core.schema.experiment import Experiment
from rffcurves.core.schema.grid import GRID_COLUMNS
from rffcurves.core.schema.keys import own_keys
from rffcurves.core.schema.published import Published
from rffcurves.core.schema.quantities import SIMULATION, SOURCES
from rffcurves.core.schema.setups import Curves
from rffcurves.core.schema.values import BadValue, Choice, Reader, text

AVERAGING = ("runs", "data_draws")
"""These change how well an experiment measures, and not what."""
PROTOCOL_READERS: dict[str, Reader] = {
    **{name: READERS[name] for name in ("pool_size", *AVERAGING)},
    "accuracy": Choice(("full", "rough")),
}


def read_published(written: object, where: str, mistakes: Mistakes) -> Published:
    """Read the short form, which is a path, or the long one."""
    if not isinstance(written, Mapping):
        return Published(points=text(written))

    def protocol(value: object) -> Definition:
        keys = mapping(value, "{pool_size: all, data_draws: 20}")
        return without_nulls(read_keys(keys, PROTOCOL_READERS, f"{where}.protocol", mistakes))

    readers = {name: each.key.read for name, each in own_keys(Published).items()}
    keys = without_nulls(read_keys(written, readers | {"protocol": protocol}, where, mistakes))
    if "points" not in keys:
        raise BadValue("is missing. Give the path of a CSV file.", "points")
    return Published(**keys)


@dataclass(frozen=True)
class Original:
    """An experiment as one layer of the config left it, and the points that it had there."""

    name: str
    published: Published | None
    definitions: Mapping[str, Definition]
    """All the definitions up to that layer, since the experiment may extend any of them."""

    def is_measured_by(self, definition: Definition) -> bool:
        """Whether `definition` differs from ours in no more than its averaging and its figure."""
        if definition == self._definition:
            return True
        # A definition that was incomplete then measured nothing that could have changed since.
        ours = self._measured(self._definition)
        return not ours or [e.members for e in ours] == [
            e.members for e in self._measured(definition)
        ]

    def with_points(
        self, definition: Definition, seed: int, mistakes: Mistakes
    ) -> list[Experiment]:
        """Return the experiments of `definition` under the paper's protocol, with its points."""
        assert self.published
        complete = _with_protocol(definition, self.published.protocol)
        found = list(experiments_of(self.name, complete, seed, mistakes))
        if not found:
            return found
        # The series are those of the original figure, so that another `plot` keeps the verdicts.
        before = self._definition
        drawn = self._measured(before) if before.get("plot") != definition.get("plot") else []
        return [replace(found[0], published=_in_series(self.published, drawn or found))]

    @cached_property
    def _definition(self) -> Definition:
        try:
            return inherit(self.name, self.definitions, {})
        except ConfigError:
            return {}

    def _measured(self, definition: Definition) -> list[Experiment]:
        complete = _with_protocol(definition, self.published.protocol if self.published else {})
        kept = {key: value for key, value in complete.items() if key not in (*AVERAGING, "dense")}
        try:
            return list(experiments_of(self.name, kept, 0, Mistakes()))
        except InputError:
            return []


def _with_protocol(definition: Definition, protocol: Mapping[str, Any]) -> Definition:
    """Fill in the keys that the definition leaves out, so that every draw has equally many runs."""
    given = without_nulls(definition)
    found = overlay(dict(protocol), given)
    if found.pop("accuracy", None) == "rough":
        found["rough"] = True
    runs, draws = found.get("runs", Curves.runs), found.get("data_draws", Curves.data_draws)
    if protocol.keys() & AVERAGING and SIMULATION in found.get("sources", SOURCES):
        if "runs" not in given:
            found["runs"] = ceil(runs / draws) * draws
        elif "data_draws" not in given:
            found["data_draws"] = next(k for k in range(min(draws, runs), runs + 1) if not runs % k)
    return found


def _in_series(published: Published, experiments: list[Experiment]) -> Published:
    """Check that the points can be laid over this figure, and say how they split into series."""
    experiment, *others = experiments
    plot, swept = experiment.plot, experiment.members[0].swept
    if not isinstance(experiment.setups[0], Curves):
        raise ConfigError("published", "applies to experiments of kind curves only. Remove it.")
    if others:
        raise ConfigError(
            "published",
            "needs one figure, but the sweep makes several. Name the swept key in plot.x, "
            "plot.lines or plot.panels.",
        )
    if plot.x in AVERAGING:
        raise ConfigError("published", f"cannot be judged along {plot.x}. Use another plot.x.")
    if published.ranks and published.ranks not in swept:
        raise ConfigError("published.ranks", f"{published.ranks!r} is not swept. Add it to sweep.")
    series = (*plot.panels, *filter(None, [plot.lines]))
    chosen = tuple(key for key in published.where if key in GRID_COLUMNS and key != plot.x)
    series = series or chosen or ("quantity",)
    return replace(published, series=series, ratios=plot.ratios, best=bool(plot.best))
