rule fetch:
    """Read and verify one split of an image set. Mirrors and data_dir never change its bytes."""
    output:
        "results/_work/_images/{dataset}.{split}.{source}.npz",
    log:
        "results/_logs/_images/{dataset}.{split}.{source}.log",
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.fetch_needs)
    resources:
        mem_mb=memory(graph.fetch_needs),
        runtime=minutes(graph.fetch_needs),
    params:
        code=fingerprint("fetch"),
    script:
        "../scripts/fetch.py"


rule prepare:
    """Cut an experiment's pool from the images, or read it from the user's file."""
    input:
        graph.data,
    output:
        "results/_work/{experiment}/pool.npz",
    log:
        "results/_logs/{experiment}/prepare.log",
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.prepare_needs)
    resources:
        mem_mb=memory(graph.prepare_needs),
        runtime=minutes(graph.prepare_needs),
    params:
        settings=graph.settings,
        checksum=graph.file_checksum,
        code=fingerprint("prepare"),
    script:
        "../scripts/prepare.py"


rule cut_extract:
    input:
        expand(
            "results/_work/_images/{{dataset}}.train.{source}.npz",
            source="data_dir" if graph.config.data_dir else "download",
        ),
    output:
        "resources/extract/{dataset}-extract.idx.gz",
    log:
        "results/_logs/_images/{dataset}.extract.log",
    conda:
        "../../envs/rffcurves.yaml"
    threads: cores(graph.fetch_needs)
    resources:
        mem_mb=memory(graph.fetch_needs),
        runtime=minutes(graph.fetch_needs),
    params:
        code=fingerprint("fetch"),
    script:
        "../scripts/cut_extract.py"


rule extract:
    """Rebuild the shipped extract from the full sets: see docs/data.md."""
    input:
        expand(rules.cut_extract.output, dataset=EXTRACT_CLASSES),
