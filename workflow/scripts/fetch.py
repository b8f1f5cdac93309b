import use_checkout

from rffcurves.pipeline.job import job
from rffcurves.pipeline.prepare import fetch

with job(snakemake) as order:
    fetch(**snakemake.wildcards, **order, to=snakemake.output[0])
