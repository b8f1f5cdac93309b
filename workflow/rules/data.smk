# Only theory, simulate and study go to a cluster. Its nodes often have no network for fetch.
rule fetch:
    """Read and verify one split of an image set. Mirrors and data_dir never change its bytes."""
    output:
        images_path("{dataset}", "{split}", "{source}"),
    log:
        "results/_logs/_images/{dataset}.{split}.{source}.log",
    localrule: True
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.fetch_needs)
    resources:
        mem_mb=memory(graph.fetch_needs),
        runtime=minutes(graph.fetch_needs),
    params:
        # A parameter that takes `output` is not among those whose change reruns a rule.
        order=lambda wildcards, output: graph.fetch_order(wildcards),
        code=code_of("fetch"),
    script:
        "../scripts/fetch.py"


rule prepare:
    """Cut a pool from the images, or read it from the user's file. Experiments share pools."""
    input:
        lambda wildcards: graph.prepare(wildcards).inputs,
    output:
        "results/_work/_pools/{pool}.npz",
    log:
        "results/_logs/_pools/{pool}.log",
    localrule: True
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.prepare_needs)
    resources:
        mem_mb=memory(graph.prepare_needs),
        runtime=minutes(graph.prepare_needs),
    params:
        order=lambda wildcards: graph.prepare(wildcards).order,
        code=code_of("prepare"),
    script:
        "../scripts/prepare.py"


EXTRACT_FILES = {
    extract.name: {"dataset": dataset, "split": split}
    for (dataset, split), extract in EXTRACTS.items()
}


rule cut_extract:
    input:
        lambda wildcards: images_path(
            **EXTRACT_FILES[wildcards.file],
            source="data_dir" if graph.config.data_dir else "download",
        ),
    output:
        "resources/extract/{file}",
    log:
        "results/_logs/_images/{file}.log",
    localrule: True
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.fetch_needs)
    resources:
        mem_mb=memory(graph.fetch_needs),
        runtime=minutes(graph.fetch_needs),
    params:
        order=lambda wildcards: EXTRACT_FILES[wildcards.file],
        code=code_of("cut_extract"),
    script:
        "../scripts/cut_extract.py"


rule extract:
    """Rebuild the shipped extract from the full sets: see docs/data.md."""
    input:
        expand(rules.cut_extract.output, file=EXTRACT_FILES),
