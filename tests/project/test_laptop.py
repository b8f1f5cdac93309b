from rffcurves.config.load import load_config
from rffcurves.pipeline.graph import Graph


def test_each_job_of_the_default_run_fits_half_of_an_8_gb_laptop_beside_snakemake():
    graph = Graph(config := load_config())
    steps = [step for name in config.build for step in graph.steps(name).values()]
    assert max(step.needs.mem_mb() for step in steps) < 4000 - 400
