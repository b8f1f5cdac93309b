"""The `rffcurves` command."""

import argparse
import sys
from importlib import import_module

from rffcurves import __version__
from rffcurves.core.errors import InputError

COMMANDS = {"reproduce": "rffcurves.cli.reproduce", "advise": "rffcurves.cli.advise"}
DESCRIPTION = """\
Exact error curves of ridge regression on random Fourier features.

commands:
  reproduce [snakemake's options]   build the paper's figures in the current folder
  advise FILE --target COLUMN       choose the number of features and the penalty for your data
"""


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="rffcurves",
        description=DESCRIPTION,
        epilog="Each command has its own --help.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"rffcurves {__version__}")
    parser.add_argument("command", choices=COMMANDS, help="see above")
    command = parser.parse_args(argv[:1]).command
    try:
        return int(import_module(COMMANDS[command]).main(argv[1:]))
    except InputError as error:
        print(f"rffcurves {command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
