import use_checkout

from rffcurves.data.extract import write_extract
from rffcurves.pipeline.job import logged
from rffcurves.pipeline.prepare import read_fetched

with logged(snakemake.log[0]):
    images = read_fetched(snakemake.input[0])
    write_extract(images, snakemake.wildcards.dataset, snakemake.output[0])
