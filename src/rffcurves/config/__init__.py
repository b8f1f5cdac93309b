"""From the YAML that people write to checked, complete experiments.

`documents` parses the YAML, and `definitions` reads each key's value. `inheritance` and `sweeps`
apply overrides, `extends` and `sweep`. `checks` and `plot` complete one setup and one plot, and
`load` runs all of that. The Snakefile imports this in every job, so nothing here imports NumPy.
"""
