"""From the YAML that people write to checked, complete experiments.

`documents` parses the YAML. `definitions` reads each key's value, and applies overrides, `extends`
and `sweep`. `checks` and `plot` complete one setup and one plot, and `load` runs all of that. The
Snakefile imports this package, so it loads nothing slower than NumPy.
"""
