import use_checkout

from rffcurves.pipeline.job import job
from rffcurves.report.findings import audit
from rffcurves.store.results import read_result, write_table

with job(snakemake):
    findings = audit([read_result(path) for path in snakemake.input.curves])
    write_table(snakemake.output.replication, findings.replication)
    write_table(snakemake.output.claims, findings.claims)
