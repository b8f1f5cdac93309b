"""Make `import rffcurves` find the package that this workflow came with.

It is loaded by its path. A search path would not do: Snakemake strips PYTHONPATH in a conda
environment, and an installed package's parent folder would shadow that environment's libraries.
"""

import gc
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

# Importing makes many objects and no garbage, so a job does not collect until its work starts.
if __name__ == "use_checkout":
    gc.disable()

root = Path(__file__).resolve().parents[2]
package = root.parent if root.name == "_workflow" else root / "src" / "rffcurves"
spec = spec_from_file_location("rffcurves", package / "__init__.py")
assert spec is not None and spec.loader is not None
sys.modules["rffcurves"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["rffcurves"])
