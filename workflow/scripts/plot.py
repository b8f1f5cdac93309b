import use_checkout

from rffcurves.core.schema.experiment import Plot
from rffcurves.pipeline.draw import draw
from rffcurves.pipeline.job import job

with job(snakemake) as order:
    to = snakemake.output.pdf, snakemake.output.png
    order["also_wrote"] = draw(Plot(**order["plot"]), snakemake.input.curves, to)
