"""The key `published`, which ties a paper's points to a figure as it was defined.

They apply only while the experiment measures what it did where the key was given. An experiment
that extends it, or that a later file changes, is an experiment of its own and has no points.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from rffcurves.config.definitions import Definition, Mistakes, read_keys, without_nulls
from rffcurves.config.experiments import experiments_of
from rffcurves.config.inheritance import AVERAGING, Tentative, inherit
from rffcurves.core.errors import ConfigError, InputError
from rffcurves.core.schema.data import File, Images
from rffcurves.core.schema.experiment import Experiment
from rffcurves.core.schema.grid import GRID_COLUMNS
from rffcurves.core.schema.keys import own_keys
from rffcurves.core.schema.published import Published
from rffcurves.core.schema.setups import Curves, Setup
from rffcurves.core.schema.values import BadValue, text

DRAWS_TO_JUDGE = 30
"""The default `data_draws` beside published points. Three leave nearly every verdict undecided."""
NOT_MEASURED = (*AVERAGING, "dense", "accuracy", "check")
"""An override of these keeps the points, as does one of `plot`."""
RowCounter = Callable[[File], tuple[int, int]]
"""Counts the rows of a user's training file and test file, which this package cannot read."""


def read_published(written: object, where: str, mistakes: Mistakes) -> Published:
    """Read the short form, which is a path, or the long one."""
    if not isinstance(written, Mapping):
        return Published(points=text(written))
    if "protocol" in written:
        raise BadValue(
            "is no longer a key. Move its keys up into the experiment, beside n_train, and delete "
            "it. CHANGELOG.md has an example.",
            "protocol",
        )
    readers = {name: each.key.read for name, each in own_keys(Published).items()}
    keys = without_nulls(read_keys(written, readers, where, mistakes))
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
        """Whether `definition` differs from ours in no more than its precision and its figure."""
        if definition == self._definition:
            return True
        # A definition that was incomplete then measured nothing that could have changed since.
        ours = self._measured(self._definition)
        return not ours or [e.members for e in ours] == [
            e.members for e in self._measured(definition)
        ]

    def with_points(
        self, definition: Definition, seed: int, count_rows: RowCounter | None, mistakes: Mistakes
    ) -> list[Experiment]:
        """Return the experiments of `definition`, with the points and enough draws for them."""
        assert self.published
        found = list(experiments_of(self.name, definition, seed, mistakes))
        setups = [setup for each in found for setup in each.setups]
        if not definition.get("data_draws") and any(_is_redrawn(s, count_rows) for s in setups):
            more = definition | {"data_draws": Tentative(DRAWS_TO_JUDGE)}
            found = list(experiments_of(self.name, more, seed, mistakes))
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
        kept = {key: value for key, value in definition.items() if key not in NOT_MEASURED}
        try:
            return list(experiments_of(self.name, kept, 0, Mistakes()))
        except InputError:
            return []


def _is_redrawn(setup: Setup, count_rows: RowCounter | None) -> bool:
    """Whether the setup's data draws differ. Without a counter, a file's are taken to."""
    if not isinstance(setup, Curves):
        return False
    data = setup.data
    if isinstance(data, Images) and len(data.portions) == 2:
        train, test = (sum(data.counts(portion)) for portion in data.portions)
        return not setup.has_fixed_rows((train, test))
    if isinstance(data, File) and data.test_dataset and count_rows:
        with suppress(InputError):  # If the experiment is built, the file's fault is named then.
            return not setup.has_fixed_rows(count_rows(data))
    return True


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
