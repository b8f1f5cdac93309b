rule simulate:
    """A batch of runs, for one data draw and one block of the grid."""
    input:
        graph.pool,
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
        settings=graph.settings,
        part=graph.part,
        keep_outputs=graph.keep_outputs,
        code=fingerprint("compute"),
    script:
        "../scripts/compute.py"


# The theory and the kernel limit, for one data draw and one block of the grid.
use rule simulate as theory with:
    output:
        "results/_work/{experiment}/theory.{part}.npz",
    log:
        "results/_logs/{experiment}/theory.{part}.log",
    priority: 1  # These are the longest jobs, so they should not come last.


# An experiment of another kind than curves, at one n_train.
use rule simulate as study with:
    output:
        "results/_work/{experiment}/study.{part}.npz",
    log:
        "results/_logs/{experiment}/study.{part}.log",
    priority: 1
