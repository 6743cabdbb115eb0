"""Choose the places where a run's profile is learned: wherever its reads are, and nowhere else.

Windows of the genome are taken in a fixed random order until they hold enough reads. An index only
saves reading the others, so a file and a pipe give the same places.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.regions import CONTIG_SHIFT, EVERYTHING, Ranges
from miscall.formats.intervals import merge_intervals
from miscall.molecules._survey import StartCounter
from miscall.pileup import Pileup
from miscall.pileup.terms import Floats, Integers

BIN_SHIFT, WINDOW_SHIFT = 7, 14  # a window is what an index tells apart
# A bin is worth the root of its reads. This much is 250 kb at 30×, or a small virus at any depth.
ENOUGH = 10_000
_TRIES = (24, 192, 1536)  # windows to seek, before reading the whole file is the quicker way
_READ_BINS = 2  # that a read may cover beyond the one where it starts


class Places(NamedTuple):
    ranges: Ranges
    bases: int  # about how many are covered
    worth: float


def lots(values: Integers) -> Floats:
    """A number between 0 and 1 that each value always draws."""
    mixed: NDArray[np.uint64] = values.astype(np.uint64) + np.uint64(1)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(factor)
    return (mixed >> np.uint64(11)) / 2.0**53


def choose_places(reads: Pileup, *, everywhere: bool = False) -> Places:
    bins, worth = _count(reads, EVERYTHING) if everywhere else _enough_bins(reads)
    windows = bins >> (WINDOW_SHIFT - BIN_SHIFT)
    if not everywhere:
        order = np.argsort(lots(windows), kind="stable")
        before = np.cumsum(worth[order]) - worth[order]
        is_taken = np.isin(windows, windows[order][before < ENOUGH])
        bins, worth = bins[is_taken], worth[is_taken]
    spans = np.column_stack((bins, bins + 1 + _READ_BINS)) << BIN_SHIFT
    return Places(merge_intervals(spans), len(bins) << BIN_SHIFT, float(worth.sum()))


def _enough_bins(reads: Pileup) -> tuple[Integers, Floats]:
    lengths = np.array(reads.reader.header.lengths, np.int64)
    counts = (lengths + (1 << WINDOW_SHIFT) - 1) >> WINDOW_SHIFT
    firsts = np.arange(len(counts)) << (CONTIG_SHIFT - WINDOW_SHIFT)
    windows = np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
    windows = windows[np.argsort(lots(windows))]
    for count in _TRIES if reads.reader.has_index else ():
        spans = np.column_stack((windows[:count], windows[:count] + 1)) << WINDOW_SHIFT
        bins, worth = _count(reads, merge_intervals(spans))
        if worth.sum() >= ENOUGH or count >= len(windows):
            return bins, worth
    return _count(reads, EVERYTHING)


def _count(reads: Pileup, ranges: Ranges) -> tuple[Integers, Floats]:
    counters = reads.walk_samples(lambda part: StartCounter(part, BIN_SHIFT), ranges)
    rows = np.concatenate([counter.counts() for counter in counters])
    bins, place = np.unique(rows[:, 0], return_inverse=True)
    return bins, np.sqrt(np.bincount(place, rows[:, 1], len(bins)))
