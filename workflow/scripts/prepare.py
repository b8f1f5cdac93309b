import use_checkout

from rffcurves.pipeline.job import job
from rffcurves.pipeline.prepare import prepare

with job(snakemake) as order:
    prepare(order, snakemake.input, snakemake.output[0])
