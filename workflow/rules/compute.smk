rule theory:
    """The theory and the kernel limit."""
    input:
        lambda wildcards: graph.compute(wildcards).inputs,
    output:
        "results/_work/{experiment}/theory.{part}.npz",
    log:
        "results/_logs/{experiment}/theory.{part}.log",
    priority: 1  # These are the longest jobs, so they should not come last.
    params:
        order=lambda wildcards: graph.compute(wildcards).order,
        code=code_of("theory"),
    script:
        "../scripts/theory.py"


rule simulate:
    """A batch of simulated runs."""
    input:
        lambda wildcards: graph.compute(wildcards).inputs,
    output:
        "results/_work/{experiment}/simulate.{part}.npz",
    log:
        "results/_logs/{experiment}/simulate.{part}.log",
    params:
        order=lambda wildcards: graph.compute(wildcards).order,
        code=code_of("simulate"),
    script:
        "../scripts/simulate.py"


rule study:
    """An experiment of another kind than curves."""
    input:
        lambda wildcards: graph.compute(wildcards).inputs,
    output:
        "results/_work/{experiment}/study.{part}.npz",
    log:
        "results/_logs/{experiment}/study.{part}.log",
    priority: 1
    params:
        order=lambda wildcards: graph.compute(wildcards).order,
        code=code_of("study"),
    script:
        "../scripts/study.py"
