rule simulate:
    """A batch of simulated runs."""
    input:
        lambda wildcards: graph.compute(wildcards).inputs,
    output:
        "results/_work/{experiment}/simulate.{part}.npz",
    log:
        "results/_logs/{experiment}/simulate.{part}.log",
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.compute_needs)
    resources:
        mem_mb=memory(graph.compute_needs),
        runtime=minutes(graph.compute_needs),
    params:
        order=lambda wildcards: graph.compute(wildcards).order,
        code=code_of("compute"),
    script:
        "../scripts/compute.py"


# The theory and the kernel limit.
use rule simulate as theory with:
    output:
        "results/_work/{experiment}/theory.{part}.npz",
    log:
        "results/_logs/{experiment}/theory.{part}.log",
    priority: 1  # These are the longest jobs, so they should not come last.


# An experiment of another kind than curves.
use rule simulate as study with:
    output:
        "results/_work/{experiment}/study.{part}.npz",
    log:
        "results/_logs/{experiment}/study.{part}.log",
    priority: 1
