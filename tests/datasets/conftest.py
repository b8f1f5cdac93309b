from functools import cache

import pytest

from rffcurves.datasets import images

_read_once = cache(images._read_extract)


@pytest.fixture
def unpacked_once(monkeypatch):
    """Spare the tests the time to unpack and verify the extract again. Its arrays are read-only."""
    monkeypatch.setattr(images, "_read_extract", _read_once)
