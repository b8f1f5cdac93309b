"""From one complete definition to its experiments. A sweep that is not joined gives several."""

from collections.abc import Iterator

from rffcurves.config import sweeps
from rffcurves.config.checks import complete_setup
from rffcurves.config.definitions import Definition, Mistakes, without_nulls
from rffcurves.config.plot import complete_plot
from rffcurves.core.errors import ConfigError
from rffcurves.core.schema.experiment import Experiment, Member, Plot, swept_cell
from rffcurves.core.schema.quantities import QUANTITIES
from rffcurves.core.schema.records import settings_of
from rffcurves.core.schema.setups import Curves


def experiments_of(
    name: str, definition: Definition, seed: int, mistakes: Mistakes
) -> Iterator[Experiment]:
    if sweeps.is_joined(definition):
        yield _experiment(name, *sweeps.joined(definition), seed, mistakes)
        return
    for member_name, member in sweeps.separate(name, definition):
        try:
            yield _experiment(member_name, [], [member], seed, mistakes)
        except ConfigError as error:
            mistakes.add(f"experiments.{member_name}.{error}")
            return


def _experiment(
    name: str, swept: list[str], definitions: list[Definition], seed: int, mistakes: Mistakes
) -> Experiment:
    definitions = [without_nulls(definition) for definition in definitions]
    first = definitions[0]
    keys = without_nulls(first.get("plot", {}))
    wants_classes = any(QUANTITIES[quantity].needs_classes for quantity in keys.get("y", ()))
    largest_n = max(max(each["n_train"]) for each in definitions) if "n_train" in swept else None
    members = []
    for definition in definitions:
        if wants_classes and "target" in definition:
            definition.setdefault("task", "classification")
        mistakes.count(len(definition.get("ratio") or definition.get("n_frequencies") or ()))
        setup = complete_setup(definition, seed, largest_n)
        settings = settings_of(setup) if swept else {}
        cells = {key: swept_cell(key, settings.get(key, definition[key])) for key in swept}
        members.append(Member(setup, cells))
    if len({tuple(member.swept.values()) for member in members}) < len(members):
        raise ConfigError("sweep", "two of its values mean the same here. Remove one.")
    has_grid = isinstance(members[0].setup, Curves)
    plot = complete_plot(keys, members, first.get("ratio", ())) if has_grid else Plot()
    return Experiment(name, tuple(members), plot, first.get("points_per_job"))
