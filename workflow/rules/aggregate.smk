rule aggregate:
    """Average an experiment's parts into its tables, and record their provenance."""
    input:
        parts=lambda wildcards: [
            each.path for each in graph.steps(wildcards.experiment).values()
        ],
        trigger=table_trigger,
    output:
        # `update` keeps the old tables if the job fails.
        curves=update("results/{experiment}/curves.csv"),
        runs=update("results/{experiment}/runs.csv"),
        provenance=update("results/{experiment}/provenance.json"),
    log:
        "results/_logs/{experiment}/aggregate.log",
    localrule: True
    conda:
        CONDA
    resources:
        **resources_from(tables_needs),
    params:
        order=lambda wildcards: graph.table_order(wildcards.experiment),
        code=code("aggregate"),
    script:
        "../scripts/aggregate.py"


ALL_TABLES = {
    "curves": expand(rules.aggregate.output.curves, experiment=BUILD),
    "provenance": expand(rules.aggregate.output.provenance, experiment=BUILD),
}


rule combine:
    """Put all built curves in one table."""
    input:
        **ALL_TABLES,
        trigger=partial(summary_trigger, "combine"),
    output:
        table="results/curves.csv",
        receipt="results/_work/_receipts/combine.json",
    log:
        "results/_logs/combine.log",
    localrule: True
    conda:
        CONDA
    resources:
        **resources_from(tables_needs),
    params:
        order=lambda wildcards: graph.summary_order("combine"),
        code=code("combine"),
    script:
        "../scripts/combine.py"
