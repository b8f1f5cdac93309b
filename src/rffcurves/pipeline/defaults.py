"""The `conda`, `threads` and `resources` that all rules share.

Snakemake has no directive for these defaults, and its `default-resources` cannot see a job's sizes.
"""

from collections.abc import Callable
from typing import Any

from rffcurves.core.locations import WORKFLOW
from rffcurves.pipeline.resources import Needs


def set_defaults(rule: Any, needs: Callable[[Any], Needs], settings: Any) -> None:
    """Fill in what neither the rule, a `use rule ... with` nor the command line has set."""
    if (written := rule.ruleinfo) is None:  # A workflow that imports ours has left this rule out.
        return
    rule.conda_env = rule.conda_env or str(WORKFLOW / "envs" / "rffcurves.yaml")
    if written.threads is None and rule.name not in settings.overwrite_threads:
        rule.resources["_cores"] = lambda wildcards: needs(wildcards).threads

    def mem_mb(wildcards: Any, attempt: int) -> int:
        return needs(wildcards).mem_mb(attempt)

    def runtime(wildcards: Any, attempt: int) -> int:
        return needs(wildcards).runtime(attempt)

    # By `estimated_mb`, a job tells our guess from a limit that the user has set.
    rule.resources.update({"mem_mb": mem_mb, "estimated_mb": mem_mb, "runtime": runtime})
    rule.resources.update(written.resources[1] if written.resources else {})
    rule.resources.update(settings.overwrite_resources.get(rule.name, {}))
