"""Every random stream. Stored results depend on these numbers, so they never change."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    FREQUENCIES = 0
    PHASES = 1
    DATA_DRAW = 2
    NOISE = 3
    GAUSSIAN_DATA = 4
    OUTPUT_DRAWS = 5
    PROBES = 6
    VALIDITY = 30
    LABEL_NOISE = 20
    TEACHER = 21
    TRAINING_ROWS = 22
    TEST_ROWS = 23
    PILOT_ROWS = 40
    PILOT_CHECK = 41


def generator(seed: int, stream: Stream, index: int) -> np.random.Generator:
    """Return the generator of one stream for the run or data draw `index`."""
    sequence = np.random.SeedSequence(seed, spawn_key=(int(stream), index))
    return np.random.Generator(np.random.PCG64(sequence))
