"""The columns of results, in their order: each declared once, for the tables, plots and docs."""

from dataclasses import dataclass

THEORY, SIMULATION, KERNEL_LIMIT = SOURCES = ("theory", "simulation", "kernel_limit")
MSE = "mean squared error"


@dataclass(frozen=True)
class Quantity:
    label: str
    meaning: str
    sources: tuple[str, ...] = (THEORY,)
    unit: str = ""
    """Quantities of one unit can share a panel."""
    needs_classes: bool = False
    needs_outputs: bool = False
    """Whether a simulation gives it too, if it keeps the outputs of every run."""
    in_library: bool = True


QUANTITIES = {
    "train_mse": Quantity(
        "train MSE", "The squared error of a training row, summed over the outputs.", SOURCES, MSE
    ),
    "test_mse": Quantity("test MSE", "The same on the test rows.", SOURCES, MSE),
    "test_error_rate": Quantity(
        "test error rate",
        "The share of test rows that are misclassified. Classes that tie share the answer.",
        SOURCES,
        "error rate",
        needs_classes=True,
    ),
    "delta_cos": Quantity(
        r"$\delta_\mathrm{cos}$", "The correction to the kernel's cosine part.", unit="δ"
    ),
    "delta_sin": Quantity(r"$\delta_\mathrm{sin}$", "The correction to its sine part.", unit="δ"),
    "det_omega_inv": Quantity("det Ω⁻¹", "det Ω⁻¹, which vanishes at the phase transition."),
    "test_bias_squared": Quantity(
        "squared bias",
        "The test MSE of the output that is averaged over the frequencies.",
        unit=MSE,
        needs_outputs=True,
    ),
    "test_variance": Quantity(
        "variance", "The rest of the test MSE.", unit=MSE, needs_outputs=True
    ),
    "penalty_delta_cos": Quantity(
        r"$\lambda\delta_\mathrm{cos}$",
        "λδ of the cosine part, which stays finite at λ = 0.",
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
        "The norm of the weights, for features of unit norm. It tends to the kernel machine's.",
        SOURCES,
    ),
    "test_mse_uncertainty": Quantity(
        "uncertainty of the test MSE",
        "With the iterative method, its estimated error in `test_mse`.",
        (THEORY, KERNEL_LIMIT),
    ),
}
