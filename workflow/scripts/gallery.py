import use_checkout

from rffcurves.pipeline.job import job
from rffcurves.report.docs import write_docs
from rffcurves.store.results import read_result

with job(snakemake):
    results = [read_result(path) for path in snakemake.input.curves]
    write_docs(results, snakemake.input.figures, "docs")
