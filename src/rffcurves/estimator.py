"""Pickles from the first release look for `RFFRidge` in this module, so it must stay."""

from rffcurves.estimators.ridge import RFFRidge

__all__ = ["RFFRidge"]
