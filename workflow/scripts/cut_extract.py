import use_checkout

from rffcurves.datasets.images import write_extract
from rffcurves.pipeline.job import job
from rffcurves.store.pools import read_fetched

with job(snakemake) as order:
    whole = read_fetched(snakemake.input[0])
    write_extract(whole.images, whole.labels, **order, path=snakemake.output[0])
