import use_checkout

from rffcurves.experiments.experiment import Plot
from rffcurves.pipeline.draw import draw
from rffcurves.pipeline.job import job
from rffcurves.report.replication import point_outcomes
from rffcurves.store.results import read_result

with job(snakemake) as order:
    to = snakemake.output.pdf, snakemake.output.png
    result = read_result(snakemake.input.curves)
    order["also_wrote"] = draw(Plot(**order["plot"]), result, point_outcomes(result), to)
