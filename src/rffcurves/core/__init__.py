"""What every layer shares: errors, the experiment's types and their keys.

The Snakefile imports this in every job, so only `targets` imports NumPy.
"""
