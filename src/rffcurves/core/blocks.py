"""Cutting work into blocks."""

from collections.abc import Iterator

CACHED = 2**15
"""A block of this many numbers stays in the processor's cache through several steps."""


def chunks(count: int, size: int) -> Iterator[slice]:
    """Yield slices that cover `count` items, `size` at a time."""
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
