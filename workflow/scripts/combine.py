import use_checkout

from rffcurves.pipeline.combine import combine
from rffcurves.pipeline.job import logged

with logged(snakemake.log[0]):
    combine(snakemake.input.curves, snakemake.output[0])
