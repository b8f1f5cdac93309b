"""The path under which pickles of format 1 name `RFFRidge`."""

from rffcurves.library.ridge import RFFRidge

__all__ = ["RFFRidge"]
