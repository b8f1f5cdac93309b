"""From the YAML that people write to checked, complete experiments.

The Snakefile imports this in every job, so nothing here imports NumPy.
"""
