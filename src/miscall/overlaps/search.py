"""Where the two reads of each pair overlap."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from miscall.overlaps._search import search_pairs
from miscall.overlaps.pairs import Pairs

LONGEST_READ = 1000  # as in _mates.pxd


class Verdict(IntEnum):
    OVERLAP = 0
    DOUBTFUL = 1  # good base calls differ so often that these may be two copies of a repeat
    GARBLED = 2  # good base calls are unrelated over a stretch, as in a chimera
    APART = 3
    AMBIGUOUS = 4  # a tandem repeat lets them overlap in several ways
    INDEL = 5  # a stretch matches only if it is shifted
    TOO_LONG = 6
    FAILED_FILTER = 7  # the instrument's own, marked in the title or the flag


# Whether DOUBTFUL and GARBLED pairs show the instrument's errors is known only for a whole run.
COUNTABLE = (Verdict.OVERLAP, Verdict.DOUBTFUL, Verdict.GARBLED)


# Cycles count from 0. For i from `start` up to `stop`, cycle i of read 1 and cycle
# `fragment` - 1 - i of read 2 read the same base pair. Poly-G tails are outside that range.
OVERLAP = np.dtype(
    [
        ("tile", np.uint32),  # a key for formats.read_names.Tile, or 0
        ("fragment", np.int16),
        ("start", np.int16),
        ("stop", np.int16),
        ("verdict", np.uint8),
    ]
)


def find_overlaps(pairs: Pairs) -> NDArray[np.void]:
    """An OVERLAP row for each pair. Other threads can run meanwhile."""
    overlaps = np.zeros(len(pairs), OVERLAP)
    first, second = pairs.first, pairs.second
    search_pairs(first.text, first.fields, second.text, second.fields, overlaps)
    return overlaps
