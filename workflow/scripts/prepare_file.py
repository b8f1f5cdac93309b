import use_checkout

from rffcurves.pipeline.job import job
from rffcurves.pipeline.prepare_file import prepare_file

with job(snakemake) as order:
    prepare_file(order, snakemake.output[0])
