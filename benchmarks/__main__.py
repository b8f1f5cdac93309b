"""`python -m benchmarks [section ...]`: run sections, each the `main()` of its module."""

import argparse
import platform
from importlib import import_module
from importlib.metadata import version

# Loaded first, because threadpoolctl limits only the BLAS libraries that are already there.
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

DEFAULT = ("theory", "maps", "simulation", "memory", "pipeline")
ON_REQUEST = (
    "scale",
    "limits",
    "advice",
    "seeds",
    "reading",
    "estimators",
    "large_fit",
    "iterative",
    "uncertainty",
    "validity",
    "spectrum",
    "forecast",
    "judge",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument(
        "sections",
        nargs="*",
        metavar="section",
        help=f"by default {', '.join(DEFAULT)}; on request {', '.join(ON_REQUEST)}",
    )
    sections = parser.parse_args().sections or DEFAULT
    for name in sections:
        if name not in DEFAULT + ON_REQUEST:
            parser.error(f"unknown section {name!r}: choose from {', '.join(DEFAULT + ON_REQUEST)}")

    packages = [f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn")]
    blas = {f"{lib['internal_api']} {lib['version']}" for lib in threadpool_info()}
    print(", ".join([f"Python {platform.python_version()}", *packages, *sorted(blas)]))
    for name in sections:
        print(f"\n{name}", flush=True)
        section = import_module(f"benchmarks.{name}")
        with threadpool_limits(1):
            section.main()


if __name__ == "__main__":
    main()
