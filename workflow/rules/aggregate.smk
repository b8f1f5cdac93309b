rule aggregate:
    """Average an experiment's parts into its tables, and record their provenance."""
    input:
        graph.parts,
    output:
        curves="results/{experiment}/curves.csv",
        runs="results/{experiment}/runs.csv",
        provenance="results/{experiment}/provenance.json",
    log:
        "results/_logs/{experiment}/aggregate.log",
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.table_needs)
    resources:
        mem_mb=memory(graph.table_needs),
        runtime=minutes(graph.table_needs),
    params:
        settings=graph.settings,
        # The earlier stages count too, in case their files were deleted.
        code=fingerprint("prepare", "compute", "aggregate"),
    script:
        "../scripts/aggregate.py"


rule combine:
    """Put all built curves in one table."""
    input:
        curves=expand(rules.aggregate.output.curves, experiment=BUILD),
        provenance=expand(rules.aggregate.output.provenance, experiment=BUILD),
    output:
        "results/curves.csv",
    log:
        "results/_logs/combine.log",
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.table_needs)
    resources:
        mem_mb=memory(graph.table_needs),
        runtime=minutes(graph.table_needs),
    params:
        code=fingerprint("combine"),
    script:
        "../scripts/combine.py"
