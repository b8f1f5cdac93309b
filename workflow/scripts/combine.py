import use_checkout

from rffcurves.pipeline.aggregate import combine
from rffcurves.pipeline.job import job

with job(snakemake):
    combine(snakemake.input.curves, snakemake.output.table)
