rule audit:
    """Hold our curves against the published points, and check the paper's claims."""
    input:
        **ALL_TABLES,
        trigger=partial(summary_trigger, "audit"),
    output:
        replication=report(
            "results/replication.csv",
            caption="../report/replication.rst",
            category="Audit",
            labels={"experiment": "published points"},
        ),
        claims=report(
            "results/claims.csv",
            caption="../report/claims.rst",
            category="Audit",
            labels={"experiment": "claims"},
        ),
        receipt="results/_work/_receipts/audit.json",
    log:
        "results/_logs/audit.log",
    localrule: True
    conda:
        CONDA
    resources:
        **resources_from(tables_needs),
    params:
        order=lambda wildcards: graph.summary_order("audit"),
        code=code("audit"),
    script:
        "../scripts/audit.py"


RECEIPTS = [
    *expand(rules.plot.output.receipt, experiment=BUILD),
    rules.audit.output.receipt,
]


rule report:
    """One page with the verdicts, the figures, their tables and their provenance."""
    input:
        **ALL_TABLES,
        figures=expand(rules.plot.output.png, experiment=BUILD),
        replication=rules.audit.output.replication,
        claims=rules.audit.output.claims,
        receipts=RECEIPTS,
        trigger=partial(summary_trigger, "report"),
    output:
        page="results/report.html",
        receipt="results/_work/_receipts/report.json",
    log:
        "results/_logs/report.log",
    localrule: True
    conda:
        CONDA
    resources:
        **resources_from(tables_needs),
    params:
        order=lambda wildcards: graph.summary_order("report"),
        code=code("report"),
    script:
        "../scripts/report.py"


rule gallery:
    """Refresh docs/gallery.md and docs/replication.md. They are in git, so this always runs."""
    input:
        **ALL_TABLES,
        figures=expand(rules.plot.output.png, experiment=BUILD),
        replication=rules.audit.output.replication,
        claims=rules.audit.output.claims,
        receipts=RECEIPTS,
        trigger=gallery_trigger,
    log:
        "results/_logs/gallery.log",
    localrule: True
    conda:
        CONDA
    resources:
        **resources_from(tables_needs),
    params:
        order=lambda wildcards: graph.gallery_order(),
        code=code("gallery"),
    script:
        "../scripts/gallery.py"
