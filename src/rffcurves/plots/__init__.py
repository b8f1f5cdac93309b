"""Figures from tables. Nothing here computes a result or reads a file."""
