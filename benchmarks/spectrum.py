"""The predicted density of the Gram matrix's eigenvalues, against those of real features."""

import numpy as np

from benchmarks.verdicts import note, verdict
from benchmarks.workloads import mnist
from rffcurves.maps.model import MAPS, Model
from rffcurves.studies.spectrum import FAR, doubts, gram_eigenvalues, kernel_spectrum

N_ROWS, RUNS = 500, 3
FEATURES = np.array([250, 450, 500, 1000, 2000])


def main() -> None:
    note(f"MNIST 3 v 7, n = {N_ROWS}, 250 to 2,000 features, {RUNS} runs pooled")
    for name, norm in (*((name, 1) for name in MAPS), ("cos_sin", 9), ("cos_sin", 0.09)):
        X, model = mnist(N_ROWS, 2, norm).X, Model(features=name)
        sizes, spectrum = (FEATURES // model.per_frequency).tolist(), kernel_spectrum(X, model)
        runs = np.stack([gram_eigenvalues(X, model, sizes, 0, run) for run in range(RUNS)], axis=1)
        found = [spectrum.distance(*pair) for pair in zip(FEATURES, runs, strict=True)]
        text = f"{name}, ‖x‖² = {norm}: Kolmogorov distance {min(found):.3f} to {max(found):.3f}"
        if norm >= 1:
            verdict(max(found) < FAR, text, f"under {FAR}")
        else:
            warned = bool(doubts(spectrum, model, dict(zip(sizes, runs, strict=True))))
            verdict(warned or max(found) < FAR, text + ", warned" * warned, "that, or a warning")
