"""What a prediction and a simulation both start from."""

import warnings

from rffcurves.core.schema.setups import Curves
from rffcurves.core.system.memory import require_memory
from rffcurves.data.pools import Pool
from rffcurves.inputs.budget import budget_at_hand
from rffcurves.inputs.draws import draw_samples
from rffcurves.numerics.budget import Budget
from rffcurves.numerics.cautions import cautions
from rffcurves.numerics.samples import Samples
from rffcurves.pipeline.tasks import Task, kept_bytes


def start(
    setup: Curves, task: Task, pool: Pool | None, keeps_outputs: bool
) -> tuple[Samples, Budget]:
    """Return the task's rows and what it may spend on them, and warn of any doubt about them."""
    samples = draw_samples(setup, task.grid(setup), pool, task.index)
    kept = kept_bytes(setup, task, samples.targets[0].outputs, keeps_outputs)
    require_memory(kept, "This job")
    # The data draws are alike, so it is enough to check the first.
    for doubt in cautions(samples, setup.model) if task.index == 0 else ():
        warnings.warn(doubt, stacklevel=1)
    return samples, budget_at_hand(kept)
