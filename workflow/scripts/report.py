import use_checkout

from rffcurves.pipeline.job import logged
from rffcurves.pipeline.results import read_result
from rffcurves.report.page import write_report

with logged(snakemake.log[0]):
    results = [read_result(path) for path in snakemake.input.curves]
    write_report(results, snakemake.input.figures, snakemake.params.plots, snakemake.output[0])
