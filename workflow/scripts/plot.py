import use_checkout

from rffcurves.pipeline.draw import draw
from rffcurves.pipeline.job import job

with job(snakemake) as order:
    draw(order, snakemake.input.curves, (snakemake.output.pdf, snakemake.output.png))
