"""Making small fits take the routes of large ones."""

from rffcurves.simulation import cost as simulation_costs
from rffcurves.simulation import features as feature_matrix
from rffcurves.simulation import runs as simulation
from rffcurves.simulation import solvers as gram


def use_small_blocks(monkeypatch):
    monkeypatch.setattr(simulation_costs, "SHORTEST_BLOCK", 37)
    monkeypatch.setattr(simulation_costs, "BLOCK_BYTES", 0)
    monkeypatch.setattr(feature_matrix, "CACHE_BYTES", 0)
    monkeypatch.setattr(gram, "BATCH_BYTES", 5000)
    monkeypatch.setattr(simulation, "SHORTEST_BLOCK", 37)
    monkeypatch.setattr(simulation, "BATCH_BYTES", 5000)
