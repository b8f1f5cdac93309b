"""From the YAML that people write to checked, complete experiments.

`documents` parses the YAML, and `definitions` reads each key's value. `inheritance` and `sweeps`
apply overrides, `extends` and `sweep`. `checks` and `plot` complete one setup and one plot, and
`load` runs all of that. `published` ties a paper's points to an experiment, and `schema` describes
the keys to editors. The Snakefile imports this package, so it loads nothing slower than NumPy.
"""
