"""Recognise a row of totals at the end of a table."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rffcurves.core.errors import InputError
from rffcurves.data.tables.cells import Column
from rffcurves.data.tables.words import folded

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|totaal|totale|mean|average):?")


def refuse_totals(columns: list[Column], values: list[NDArray[Any]], notes: list[str]) -> None:
    """Refuse a row of totals at the end of the table.

    The last row is one if all its numbers are the sums of their columns. Any of the last three is
    one if it has a word such as "Total" and most of its numbers are sums or means.
    """
    lines = columns[0].positions
    for row in range(max(1, len(lines) - 3), len(lines)):
        texts = (str(column.cells[row]) for column in columns if not column.is_parsed)
        word = next((text for text in texts if _SUMMARY.fullmatch(folded(text))), None)
        if not word and row < len(lines) - 1:
            continue
        filled = [v for v in values if not np.isnan(v[row]) and not np.isnan(v[:row]).all()]
        own = np.array([v[row] for v in filled], dtype=float)
        with np.errstate(all="ignore"):
            sums = np.array([np.nansum(v[:row], dtype=float) for v in filled])
            is_sum = np.isclose(own, sums, rtol=1e-3, atol=0)
            means = sums / [np.count_nonzero(~np.isnan(v[:row])) for v in filled]
            is_mean = np.isclose(own, means, rtol=1e-2, atol=0)
        # Without a word, a few terms or a single column could match by chance.
        terms = max((np.count_nonzero(v[:row]) for v in filled), default=0)
        is_plain = is_sum.all() and np.count_nonzero(own) >= 2 and terms >= 4
        if is_plain or (word and own.size and np.mean(is_sum | is_mean) > 0.5):
            raise InputError(
                f"The numbers on line {lines[row]} are the totals or means of the rows above. "
                "Delete that line, or start it with #."
            )
        if word and not re.match("mean|average", folded(word)):
            notes.append(f"Kept line {lines[row]}, {word.strip()!r}: it does not sum the others.")
