"""Timing rivals in turn, so that a slow spell of the machine hits them all."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Timed(NamedTuple):
    seconds: float
    result: Any


def race(*calls: Callable[[], Any], rounds: int = 5) -> list[Timed]:
    """Return each call's least CPU time over `rounds`, with its result."""
    best = [Timed(float("inf"), None)] * len(calls)
    for _ in range(rounds):
        for at, call in enumerate(calls):
            start = time.process_time()
            result = call()
            best[at] = Timed(min(best[at].seconds, time.process_time() - start), result)
    return best
