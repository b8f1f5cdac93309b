import use_checkout

from rffcurves.pipeline.job import logged
from rffcurves.plots.figure import save_figure
from rffcurves.store.results import read_result

with logged(snakemake.log[0]):
    result = read_result(snakemake.input.curves)
    save_figure(result.curves, result.settings, snakemake.params.plot, snakemake.output)
