from pathlib import Path

import use_checkout

from rffcurves.pipeline.aggregate import aggregate, remove_outdated
from rffcurves.pipeline.job import job

with job(snakemake) as order:
    aggregate(order, snakemake.input.parts, snakemake.output.curves)
    remove_outdated(snakemake.input.parts, Path(snakemake.log[0]).parent)
