import use_checkout

from rffcurves.pipeline.job import job
from rffcurves.report.audit.findings import read_findings
from rffcurves.report.page import write_report
from rffcurves.store.results import read_result

with job(snakemake) as order:
    results = [read_result(path) for path in snakemake.input.curves]
    findings = read_findings(snakemake.input.replication, snakemake.input.claims)
    write_report(results, snakemake.input.figures, findings, snakemake.output.page, order["title"])
