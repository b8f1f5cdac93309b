rule audit:
    """Hold our curves against the published points, and check the paper's claims."""
    input:
        **rules.combine.input,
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
    log:
        "results/_logs/audit.log",
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.table_needs)
    resources:
        mem_mb=memory(graph.table_needs),
        runtime=minutes(graph.table_needs),
    params:
        code=fingerprint("audit"),
    script:
        "../scripts/audit.py"


rule report:
    """One page with the verdicts, the figures, their tables and their provenance."""
    input:
        **rules.combine.input,
        figures=expand("figures/{experiment}.png", experiment=BUILD),
    output:
        "results/report.html",
    log:
        "results/_logs/report.log",
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.table_needs)
    resources:
        mem_mb=memory(graph.table_needs),
        runtime=minutes(graph.table_needs),
    params:
        plots=graph.plots,
        code=fingerprint("audit", "plot", "report"),
    script:
        "../scripts/report.py"


rule gallery:
    """Refresh docs/gallery.md and docs/replication.md. They are in git, so this always runs."""
    input:
        **rules.report.input,
    log:
        "results/_logs/gallery.log",
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.table_needs)
    resources:
        mem_mb=memory(graph.table_needs),
        runtime=minutes(graph.table_needs),
    script:
        "../scripts/gallery.py"
