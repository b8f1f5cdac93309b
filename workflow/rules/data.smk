# These rules are local. Only those of compute.smk go to a cluster, whose nodes often have no
# network to fetch from.
rule fetch:
    """Read the training or the test files of an image set, and verify their checksums."""
    output:
        images_path("{dataset}", "{split}", "{source}"),
    log:
        "results/_logs/_images/{dataset}.{split}.{source}.log",
    localrule: True
    conda:
        CONDA
    resources:
        **resources_from(
            lambda wildcards: fetch_needs(wildcards.dataset, wildcards.split)
        ),
    params:
        # Another mirror or data_dir gives the same bytes, so it should rerun nothing. Snakemake
        # ignores changes in a parameter whose function takes `output`.
        order=lambda wildcards, output: graph.fetch_order(wildcards.dataset),
        code=code("fetch"),
    script:
        "../scripts/fetch.py"


rule prepare:
    """Cut a pool from the images. Experiments on the same data share it."""
    input:
        lambda wildcards: graph.pool(wildcards.pool).inputs,
    output:
        "results/_work/_pools/{pool}.npz",
    log:
        "results/_logs/_pools/{pool}.log",
    localrule: True
    conda:
        CONDA
    resources:
        **resources_from(pool_needs),
    params:
        order=lambda wildcards: graph.pool(wildcards.pool).order,
        code=code("prepare"),
    script:
        "../scripts/prepare.py"


rule prepare_file:
    """Read a pool from the user's own file."""
    output:
        "results/_work/_pools/file.{pool}.npz",
    log:
        "results/_logs/_pools/file.{pool}.log",
    localrule: True
    conda:
        CONDA
    resources:
        **resources_from(pool_needs),
    params:
        order=lambda wildcards: graph.pool(wildcards.pool).order,
        code=code("prepare_file"),
    script:
        "../scripts/prepare_file.py"


rule cut_extract:
    """Cut one file of the shipped extract from the full image set."""
    input:
        lambda wildcards: graph.cut_extract(wildcards.file).inputs,
    output:
        "resources/extract/{file}",
    log:
        "results/_logs/_images/{file}.log",
    localrule: True
    conda:
        CONDA
    resources:
        **resources_from(lambda wildcards: graph.cut_extract(wildcards.file).needs),
    params:
        order=lambda wildcards: graph.cut_extract(wildcards.file).order,
        code=code("cut_extract"),
    script:
        "../scripts/cut_extract.py"


rule extract:
    """Rebuild the shipped extract from the full sets: see docs/data.md."""
    input:
        expand(rules.cut_extract.output, file=EXTRACT_FILES),
