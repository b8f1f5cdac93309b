"""The exact theory of an activation: a whole plane, and the series beside a closed form."""

from functools import partial

import numpy as np

from benchmarks.timing import race
from benchmarks.verdicts import note, verdict
from benchmarks.workloads import mnist, plane
from rffcurves import theory_curves
from rffcurves.maps.model import feature_map


def main() -> None:
    data, grid = mnist(1000, 1000), plane(1000, 100)
    K = feature_map("relu").between(data.X, data.X)
    planes = (partial(theory_curves, *data, **grid, features=name) for name in ("relu", "tanh"))
    eigh, relu, tanh = race(lambda: np.linalg.eigh(K), *planes)
    note(f"one eigh takes {eigh.seconds:.3f} s")
    cost = relu.seconds / eigh.seconds
    verdict(cost <= 3.5, f"relu, 100 × 100 grid: {relu.seconds:.2f} s, {cost:.1f} eigh", "3.5 eigh")
    cost = tanh.seconds / relu.seconds
    verdict(cost <= 2, f"tanh: {tanh.seconds:.2f} s, {cost:.2f} times relu", "2 times")
