import use_checkout

from rffcurves.config.load import load_config
from rffcurves.pipeline.job import logged
from rffcurves.pipeline.prepare import fetch

with logged(snakemake.log[0]):
    config, wanted = load_config(snakemake.config), snakemake.wildcards
    mirrors = config.mirrors.get(wanted.dataset)
    fetch(
        wanted.dataset, wanted.split, wanted.source, config.data_dir, mirrors, snakemake.output[0]
    )
