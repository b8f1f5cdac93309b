import use_checkout

from rffcurves.pipeline.aggregate import aggregate
from rffcurves.pipeline.job import logged

with logged(snakemake.log[0]):
    name = snakemake.wildcards.experiment
    aggregate(name, snakemake.params.settings, snakemake.input, snakemake.output.curves)
