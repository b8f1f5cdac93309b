import use_checkout

from rffcurves.pipeline.compute import run_part
from rffcurves.pipeline.job import logged

with logged(snakemake.log[0]):
    params = snakemake.params
    run_part(
        params.settings, params.part, params.keep_outputs, snakemake.input, snakemake.output[0]
    )
