"""Real fits of ridge regression on random features."""
