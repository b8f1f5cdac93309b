# fetch → prepare → (theory | simulate | study) → aggregate → plot → audit → report


include: "workflow/rules/setup.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/compute.smk"
include: "workflow/rules/aggregate.smk"
include: "workflow/rules/plot.smk"
include: "workflow/rules/report.smk"


report: "workflow/report/workflow.rst"


rule all:
    default_target: True
    input:
        expand("figures/{name}.{suffix}", name=BUILD, suffix=["pdf", "png"]),
        expand(rules.aggregate.output, experiment=BUILD),
        "results/curves.csv",
        "results/replication.csv",
        "results/report.html",
