rule theory:
    """The theory and the kernel limit."""
    input:
        lambda wildcards: step(wildcards).inputs,
    output:
        "results/_work/{experiment}/theory.{part}.npz",
    log:
        "results/_logs/{experiment}/theory.{part}.log",
    priority: 1  # These are the longest jobs, so they should not come last.
    conda:
        CONDA
    threads: lambda wildcards: step_needs(wildcards).threads
    resources:
        **resources_from(step_needs),
    params:
        order=lambda wildcards: step(wildcards).order,
        code=code("theory", "prepare_file"),
    script:
        "../scripts/theory.py"


rule simulate:
    """A batch of simulated runs."""
    input:
        lambda wildcards: step(wildcards).inputs,
    output:
        "results/_work/{experiment}/simulate.{part}.npz",
    log:
        "results/_logs/{experiment}/simulate.{part}.log",
    conda:
        CONDA
    threads: lambda wildcards: step_needs(wildcards).threads
    resources:
        **resources_from(step_needs),
    params:
        order=lambda wildcards: step(wildcards).order,
        code=code("simulate", "prepare_file"),
    script:
        "../scripts/simulate.py"


rule forecast:
    """The pilot of a forecast."""
    input:
        lambda wildcards: step(wildcards).inputs,
    output:
        "results/_work/{experiment}/forecast.{part}.npz",
    log:
        "results/_logs/{experiment}/forecast.{part}.log",
    priority: 1
    conda:
        CONDA
    threads: lambda wildcards: step_needs(wildcards).threads
    resources:
        **resources_from(step_needs),
    params:
        order=lambda wildcards: step(wildcards).order,
        code=code("forecast", "prepare_file"),
    script:
        "../scripts/forecast.py"


rule study:
    """An experiment of another kind than curves."""
    input:
        lambda wildcards: step(wildcards).inputs,
    output:
        "results/_work/{experiment}/study.{part}.npz",
    log:
        "results/_logs/{experiment}/study.{part}.log",
    priority: 1
    conda:
        CONDA
    threads: lambda wildcards: step_needs(wildcards).threads
    resources:
        **resources_from(step_needs),
    params:
        order=lambda wildcards: step(wildcards).order,
        code=code("study", "prepare_file"),
    script:
        "../scripts/study.py"
