"""Making small fits take the routes of large ones."""

from rffcurves.core.costs import simulation as simulation_costs
from rffcurves.numerics import feature_matrix, gram, simulation


def use_small_blocks(monkeypatch):
    monkeypatch.setattr(simulation_costs, "SHORTEST_BLOCK", 37)
    monkeypatch.setattr(simulation_costs, "BLOCK_BYTES", 0)
    monkeypatch.setattr(feature_matrix, "CACHE_BYTES", 0)
    monkeypatch.setattr(gram, "BATCH_BYTES", 5000)
    monkeypatch.setattr(simulation, "BATCH_BYTES", 5000)
