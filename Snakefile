# fetch → prepare → (theory | simulate | forecast | study) → aggregate → plot → audit → report


include: "workflow/rules/setup.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/compute.smk"
include: "workflow/rules/aggregate.smk"
include: "workflow/rules/plot.smk"
include: "workflow/rules/report.smk"


report: "workflow/report/workflow.rst"


# This is the default target because it comes first in this file. Declared as such, it would also
# displace the default of a workflow that uses this one as a module.
rule all:
    input:
        expand("figures/{name}.{suffix}", name=BUILD, suffix=["pdf", "png"]),
        expand(rules.aggregate.output, experiment=BUILD),
        "results/curves.csv",
        "results/replication.csv",
        "results/report.html",
