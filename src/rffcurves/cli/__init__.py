"""The `rffcurves` command, which ends without a traceback if its input is at fault."""

import argparse
import os
import sys
from importlib import import_module
from io import TextIOWrapper

from rffcurves import __version__
from rffcurves.base.errors import InputError

COMMANDS = {"reproduce": "reproduce", "list": "listing", "advise": "advise"}
"""Each command's module, which is imported only when it is used."""
DESCRIPTION = """\
Error curves of ridge regression on random features, predicted and simulated.

commands:
  reproduce [EXPERIMENT ...]     build the figures and the report in the current folder
  list                           show the experiments, and about how long each takes
  advise FILE --target COLUMN    choose the number of features and the penalty for your data
"""


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, TextIOWrapper):  # Its encoding may lack λ, as Windows' cp1252 does.
        sys.stdout.reconfigure(errors="backslashreplace")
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
        status = int(import_module(f"rffcurves.cli.{COMMANDS[command]}").main(argv[1:]))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # A reader such as `head` has had enough. Python flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except InputError as error:
        print(f"rffcurves {command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
