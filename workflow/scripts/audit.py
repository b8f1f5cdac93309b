import use_checkout

from rffcurves.pipeline.job import logged
from rffcurves.report.audit.findings import audit
from rffcurves.store.results import read_result, write_table

with logged(snakemake.log[0]):
    findings = audit([read_result(path) for path in snakemake.input.curves])
    write_table(snakemake.output.replication, findings.replication)
    write_table(snakemake.output.claims, findings.claims)
