import use_checkout

from rffcurves.pipeline.job import logged
from rffcurves.report.page import write_report
from rffcurves.store.results import read_result

with logged(snakemake.log[0]):
    results = [read_result(path) for path in snakemake.input.curves]
    write_report(results, snakemake.input.figures, snakemake.params.plots, snakemake.output[0])
