"""The progress bar of the library's functions."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

from rffcurves.numerics.budget import Progress


@contextmanager
def progress_bar(
    label: str, *, shown: bool, total: int = 1, fleeting: bool = False
) -> Iterator[Progress]:
    """Yield a function that advances a bar, which is full once it has been given `total`.

    A `fleeting` bar does not forecast the time that is left, and is erased when it ends.
    """
    layout = "{l_bar}{bar}| {elapsed}" + ("" if fleeting else "<{remaining}")
    with tqdm(
        desc=label, total=total, disable=not shown, bar_format=layout, leave=not fleeting
    ) as bar:
        # Rounding must not carry the sum of the shares past the total.
        yield lambda share: bar.update(min(share, total - bar.n))
