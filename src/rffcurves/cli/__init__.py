"""The `rffcurves` command."""

from rffcurves.cli.dispatch import main

__all__ = ["main"]
