import use_checkout

from rffcurves.pipeline.job import logged
from rffcurves.pipeline.prepare import prepare

with logged(snakemake.log[0]):
    prepare(snakemake.params.settings, snakemake.input[0], snakemake.output[0])
