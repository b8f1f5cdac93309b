import use_checkout

from rffcurves.core.experiment import Plot
from rffcurves.pipeline.job import job
from rffcurves.plots.figure import save_figure
from rffcurves.store.results import read_result

with job(snakemake) as order:
    result, to = read_result(snakemake.input.curves), (snakemake.output.pdf, snakemake.output.png)
    save_figure(result.tables, result.members, Plot(**order["plot"]), to)
