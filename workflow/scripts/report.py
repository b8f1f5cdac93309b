import use_checkout

from rffcurves.core.experiment import Plot
from rffcurves.pipeline.job import job
from rffcurves.report.audit.findings import read_findings
from rffcurves.report.page import write_report
from rffcurves.store.results import read_result

with job(snakemake) as order:
    results = [read_result(path) for path in snakemake.input.curves]
    findings = read_findings(snakemake.input.replication, snakemake.input.claims)
    plots = [Plot(**keys) for keys in order["plots"]]
    write_report(results, snakemake.input.figures, plots, findings, snakemake.output.page)
