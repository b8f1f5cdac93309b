import use_checkout

from rffcurves.pipeline.job import job
from rffcurves.report.findings import read_audit
from rffcurves.report.pages import write_docs
from rffcurves.store.results import read_result

with job(snakemake):
    results = [read_result(path) for path in snakemake.input.curves]
    findings = read_audit(snakemake.input.replication, snakemake.input.claims)
    write_docs(results, snakemake.input.figures, findings, "docs")
