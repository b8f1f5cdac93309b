"""What a computation costs, from its sizes alone.

The library refuses work by these memory estimates, and the workflow sizes its jobs by them.
Bytes count what a call allocates beyond its arguments. Seconds are for one current core.

`simulation` and `studies` are not imported here, so that an edit of them does not rerun the theory.
"""

from rffcurves.core.costs.prediction import FLOPS, Workload

__all__ = ["FLOPS", "Workload"]
