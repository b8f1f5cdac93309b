"""The warnings that the user should see before a run starts."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from rffcurves.core.schema.setups import Curves
from rffcurves.pipeline.graph import Graph
from rffcurves.pipeline.resources import prediction_cost


def notices(
    graph: Graph, layers: Sequence[Mapping[str, Any]], shipped: Collection[str]
) -> Iterator[str]:
    """Warn of experiments that will be needlessly slow, and of the user's own that are not built.

    `layers` are the user's overrides, and `shipped` names the experiments that come with us.
    """
    yield from _slowness(graph)
    for name in graph.config.unjudged:
        if set(graph.config.groups[name]) & set(graph.config.build):
            yield (
                f"{name} now measures something else than its published points, so it runs "
                "without them, and gets no verdict."
            )
    # Whoever gives `build` by itself, after the definitions, leaves the others out on purpose.
    deciding = [layer for layer in layers if layer.keys() & {"build", "experiments"}]
    if deciding and list(deciding[-1]) == ["build"]:
        return
    for name in graph.config.left_out():
        if name not in shipped:
            yield (
                f"the experiment {name} is defined but not listed in build. "
                f"To build it by default, add it: build: [{name}]"
            )


def _slowness(graph: Graph) -> Iterator[str]:
    """Warn once for each experiment that the iterative method would speed up greatly."""
    for name in graph.config.build:
        curves = [
            each for each in graph.config.experiments[name].setups if isinstance(each, Curves)
        ]
        # In a sweep, the setups with the most training rows are the slowest.
        for setup in sorted(curves, key=lambda each: -each.n_train):
            work = prediction_cost(setup, setup.predicted_grid, graph.row_size(setup, name))
            if setup.predictions and (
                said := work.slowness(setup.solver.method, setup.predictions)
            ):
                yield from (f"{name}: {warning}" for warning in said)
                break
