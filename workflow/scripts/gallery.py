import use_checkout

from rffcurves.pipeline.job import logged
from rffcurves.pipeline.results import read_result
from rffcurves.report.docs import write_docs

with logged(snakemake.log[0]):
    results = [read_result(path) for path in snakemake.input.curves]
    write_docs(results, snakemake.input.figures, "docs")
