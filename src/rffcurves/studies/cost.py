"""What the kinds of experiment other than `curves` cost, at n rows."""

from rffcurves.experiments.setups import GramSpectrum, KernelConvergence, Study
from rffcurves.theory.cost import EIGH, FLOPS, Workload


def spectrum_bytes(n: int, columns: int) -> float:
    """The theory's density of eigenvalues."""
    return 8.0 * n * (4 * n + columns + 4096)


def study_bytes(setup: Study, n: int, columns: int) -> float:
    if isinstance(setup, KernelConvergence | GramSpectrum):
        return 8.0 * n * (6 * n + 4096) + Workload(n, 0, columns, 1).theory_bytes()
    return 8.0 * setup.dimension * (5 * setup.dimension + 2048)


def study_seconds(setup: Study, n: int, columns: int) -> float:
    if isinstance(setup, GramSpectrum):
        features = max(setup.model.per_frequency * max(setup.n_frequencies), 4 * n)
        sizes = len(setup.n_frequencies) + len(setup.EDGE_SIZES)
        each = sizes * EIGH * n**3 / 2 + 4 * features * n * (n + columns)
        return float((setup.runs + 1) * each / FLOPS)
    if isinstance(setup, KernelConvergence):
        rows, side = n * setup.ratio[0], n
    else:
        rows, side = n, setup.dimension
    each = EIGH * side**3 + 4 * rows * side * (side + 800)
    return float(getattr(setup, "runs", 1) * each / FLOPS)
