"""The columns of results, in their order: each declared once, for the tables, plots and docs.

Each row of results comes from one of three *sources*:

- The theory predicts the errors of ridge regression on random features, without fitting it.
- The simulation draws the features and fits it.
- The kernel limit is kernel ridge regression, which the fit approaches as N grows.

The theory and the kernel limit are together called the *predictions*. docs/theory.md defines the
theory's δ and Ω.
"""

from dataclasses import dataclass

THEORY, SIMULATION, KERNEL_LIMIT = SOURCES = ("theory", "simulation", "kernel_limit")
MSE = "mean squared error"


@dataclass(frozen=True)
class Quantity:
    label: str
    meaning: str
    sources: tuple[str, ...] = (THEORY,)
    unit: str = ""
    """Quantities with the same unit can share a panel."""
    needs_classes: bool = False
    needs_outputs: bool = False
    """Whether a simulation can give it too, but only by keeping each run's test outputs."""
    in_library: bool = True
    """Whether the library's functions return it. The workflow's tables always have it."""


QUANTITIES = {
    "train_mse": Quantity(
        "train MSE",
        "The squared error, summed over the outputs and averaged over the training rows.",
        SOURCES,
        MSE,
    ),
    "test_mse": Quantity("test MSE", "The same on the test rows.", SOURCES, MSE),
    "test_error_rate": Quantity(
        "test error rate",
        "The share of test rows that are misclassified. A tie counts as a random guess among the "
        "classes that tie.",
        SOURCES,
        "error rate",
        needs_classes=True,
    ),
    "delta": Quantity(
        r"$\delta$",
        "The theory divides the kernel by 1 + δ. Fourier features have the next two instead.",
        unit="δ",
    ),
    "delta_cos": Quantity(
        r"$\delta_\mathrm{cos}$",
        "δ of the cosine features: the theory divides their part of the kernel by 1 + δ.",
        unit="δ",
    ),
    "delta_sin": Quantity(r"$\delta_\mathrm{sin}$", "The same for the sine features.", unit="δ"),
    "det_omega_inv": Quantity(
        "det Ω⁻¹",
        "The determinant of the theory's Ω⁻¹. The test error peaks where it nears 0.",
    ),
    "test_bias_squared": Quantity(
        "squared bias",
        "The test MSE of the mean output over all draws of the frequencies.",
        unit=MSE,
        needs_outputs=True,
    ),
    "test_variance": Quantity(
        "variance", "The test MSE less the squared bias.", unit=MSE, needs_outputs=True
    ),
    "penalty_delta": Quantity(
        r"$\lambda\delta$", "λδ, which stays finite at λ = 0.", unit="λδ", in_library=False
    ),
    "penalty_delta_cos": Quantity(
        r"$\lambda\delta_\mathrm{cos}$",
        "λδ of the cosine part.",
        unit="λδ",
        in_library=False,
    ),
    "penalty_delta_sin": Quantity(
        r"$\lambda\delta_\mathrm{sin}$", "λδ of the sine part.", unit="λδ", in_library=False
    ),
    "train_error_rate": Quantity(
        "train error rate",
        "The share of training rows that are misclassified.",
        (SIMULATION, KERNEL_LIMIT),
        "error rate",
        needs_classes=True,
    ),
    "coef_norm": Quantity(
        "norm of the weights",
        "√N times the norm of the weights, or √(N/2) times for `phase`. As N grows, it tends to "
        "the norm of the kernel ridge fit.",
        SOURCES,
    ),
    "test_mse_uncertainty": Quantity(
        "uncertainty of the test MSE",
        "Any clear gap that the theory's check found in `test_mse`, together with the iterative "
        "method's estimated error.",
        (THEORY, KERNEL_LIMIT),
    ),
    "degrees_of_freedom": Quantity(
        "degrees of freedom", "The trace of the matrix that takes the targets to the fitted values."
    ),
    "effective_penalty": Quantity(
        "effective penalty",
        "The λ at which the kernel limit gives the fits' mean output. Few features act as more "
        "ridge.",
    ),
    "kernel_rank": Quantity(
        "rank of the kernel",
        "The rank of the training rows' kernel, which is the N of the transition. Fourier features "
        "lack this column.",
    ),
}
