"""The names of the result columns, in their order."""

GRID = ("n_frequencies", "ratio", "penalty", "noise_variance")
ERRORS = ("train_mse", "test_mse", "test_error_rate")
DECOMPOSITION = ("test_bias_squared", "test_variance")
THEORY_ONLY = ("delta_cos", "delta_sin", "det_omega_inv", *DECOMPOSITION)
SCALED_DELTAS = ("penalty_delta_cos", "penalty_delta_sin")
"""λδ_σ, which stays finite at λ = 0. Only the workflow's tables have it."""
QUANTITIES = (*ERRORS, *THEORY_ONLY, *SCALED_DELTAS)
