rule plot:
    """An experiment's figure, and that figure under any published points."""
    input:
        curves=rules.aggregate.output.curves,
        provenance=rules.aggregate.output.provenance,
        trigger=figure_trigger,
    output:
        pdf="figures/{experiment}.pdf",
        png=report(
            "figures/{experiment}.png",
            caption="../report/figure.rst",
            category=lambda wildcards: category(EXPERIMENTS[wildcards.experiment]),
            labels={"experiment": "{experiment}"},
        ),
        receipt="results/_work/_receipts/plot.{experiment}.json",
    log:
        "results/_logs/{experiment}/plot.log",
    localrule: True
    conda:
        CONDA
    resources:
        **resources_from(tables_needs),
    params:
        order=lambda wildcards: graph.figure_order(wildcards.experiment),
        caption=lambda wildcards: caption(EXPERIMENTS[wildcards.experiment]),
        code=code("plot"),
    script:
        "../scripts/plot.py"
