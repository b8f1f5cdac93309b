rule plot:
    input:
        curves=rules.aggregate.output.curves,
        provenance=rules.aggregate.output.provenance,
    output:
        "figures/{experiment}.pdf",
        report(
            "figures/{experiment}.png",
            caption="../report/figure.rst",
            category=graph.category,
            labels={"experiment": "{experiment}"},
        ),
    log:
        "results/_logs/{experiment}/plot.log",
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.table_needs)
    resources:
        mem_mb=memory(graph.table_needs),
        runtime=minutes(graph.table_needs),
    params:
        plot=graph.plot,
        caption=graph.caption,
        code=fingerprint("plot"),
    script:
        "../scripts/plot.py"
