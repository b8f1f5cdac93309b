"""The kinds of experiment that illustrate random matrix theory, and fit no model."""
