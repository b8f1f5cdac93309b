"""The size of a pilot, and what it costs. The planner imports this file, so it needs no SciPy."""

from math import ceil, log2

from rffcurves.base.errors import InputError
from rffcurves.base.keys import PILOT_ROWS
from rffcurves.theory.cost import EIGH, FLOPS

REACH = 0.6
"""A pilot is trusted up to so many degrees of freedom for each of its rows, or given features."""
FEWEST, FIRST_ROWS, MOST_ROWS = PILOT_ROWS.low, 2000, 8000
"""A pilot needs the fewest rows and features. By default it doubles from the first to the most."""


def require_rows(distinct: int, pilot_rows: int | None) -> None:
    if distinct < (pilot_rows or FEWEST):
        wanted, cure = f"A forecast needs at least {FEWEST} rows", "Give more rows."
        if pilot_rows:
            wanted, cure = f"pilot_rows is {pilot_rows:,}", "Lower it, or give more rows."
        raise InputError(f"{wanted}, but there are {distinct:,}, not counting copies. {cure}")


def most_rows(freedom: float) -> int:
    """The largest pilot that the default can grow to, for at most so many degrees of freedom."""
    return min(FIRST_ROWS << ceil(log2(max(freedom / REACH / FIRST_ROWS, 1))), MOST_ROWS)


def pilot_bytes(rows: int, targets: int, copies: int, points: int) -> float:
    """`targets` counts a row's outputs in all the `copies`."""
    return 8 * (4.2 * rows**2 + rows * (600 * copies + 30 * targets) + 100 * copies * points) + 6e7


def pilot_seconds(rows: int, columns: int) -> float:
    """The kernel, its eigendecomposition, and the check, which costs about as much again."""
    return 2 * rows**2 * (EIGH * rows + columns) / FLOPS
