import use_checkout

from rffcurves.pipeline import forecast
from rffcurves.pipeline.compute import run_job
from rffcurves.pipeline.job import job

with job(snakemake) as order:
    run_job(
        forecast.compute, order, snakemake.input, snakemake.output[0], snakemake.resources.mem_mb
    )
