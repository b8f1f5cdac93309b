"""How the exact method's and the simulation's time and memory grow with n, at 1,000 test rows.

The section `iterative` times the exact method at n = 10,000.
"""

import numpy as np

from benchmarks.footprint import Footprint, simulation_footprint, theory_footprint
from benchmarks.verdicts import note, verdict
from benchmarks.workloads import figure_1, mnist, plane

SIZES = (1500, 3000, 6000)


def main() -> None:
    theory, simulation = [], []
    for n in SIZES:
        data = mnist(n, 1000, whole_pool=True)
        theory.append(theory_footprint(data, plane(n, 100)))
        _report(f"theory, n = {n:,}", theory[-1])
        simulation.append(simulation_footprint(data, figure_1(n)))
        _report(f"simulation, n = {n:,}", simulation[-1])
        simulated = simulation[-1].test_mse
        predicted = theory[-1].test_mse[: simulated.shape[0], : simulated.shape[1]]
        gaps = np.abs(simulated / predicted - 1)
        note(
            f"test MSE, one run against theory: median {np.median(gaps):.1%}, max {gaps.max():.1%}"
        )

    for name, series in (("theory", theory), ("simulation", simulation)):
        matrices = series[-1].peak / (8 * SIZES[-1] ** 2)
        verdict(matrices <= 8, f"{name}: the last peak is {matrices:.1f} n × n matrices", "8")
        for what, values, limit in (
            ("time", [step.seconds for step in series], 3),
            ("memory", [step.added for step in series], 2),
        ):
            power = np.polyfit(np.log(SIZES), np.log(values), 1)[0]
            last = np.log(values[-1] / values[-2]) / np.log(SIZES[-1] / SIZES[-2])
            text = f"{name}: {what} grows like n^{power:.2f}, and n^{last:.2f} over the last step"
            verdict(power <= limit, text, f"n^{limit}")


def _report(name: str, footprint: Footprint) -> None:
    verdict(footprint.added <= footprint.estimate, f"{name}: {footprint}", "within the estimate")
