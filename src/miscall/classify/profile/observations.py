"""Which windows of the genome are sampled, and what one sample's reads show in them."""

import threading
from typing import NamedTuple

import numpy as np

from miscall.alignments import Header
from miscall.alignments.regions import CONTIG_SHIFT, POSITION_MASK, Ranges
from miscall.formats.bases import N
from miscall.formats.intervals import merge_intervals
from miscall.formats.reference import Reference
from miscall.pileup.terms import Floats, Integers

WINDOW_SHIFT = 11
WINDOW = 1 << WINDOW_SHIFT
LONGEST_INDEL = 50  # reads that carry a longer one are mostly clipped
# At 30×, so many windows hold a thousand library errors and a thousand repeats.
_WINDOWS = 128
_WINDOWS_OF_ALL_SAMPLES = 2048  # 64 MB
_FEWEST_WINDOWS = 8


def choose_windows(header: Header, reference: Reference, keys: Integers, samples: int) -> Integers:
    """Half are spread over the genome, and half over the sites, where an exome has its reads.

    They depend on no index, so a file and a pipe give the same profile.
    """
    wanted = int(np.clip(_WINDOWS_OF_ALL_SAMPLES // samples, _FEWEST_WINDOWS, _WINDOWS))
    before = np.cumsum([0, *((np.array(header.lengths, np.int64) + WINDOW - 1) >> WINDOW_SHIFT)])
    ranks = _spread(before[-1], wanted if before[-1] <= wanted else wanted // 2)
    contigs = np.searchsorted(before, ranks, side="right") - 1
    windows = (contigs << (CONTIG_SHIFT - WINDOW_SHIFT)) + ranks - before[contigs]
    is_known = np.array([header.contigs[contig] in reference for contig in contigs], bool)
    listed = np.unique(keys >> WINDOW_SHIFT)
    return np.union1d(windows[is_known], listed[_spread(len(listed), wanted // 2)])


def _spread(count: int, most: int) -> Integers:
    taken = min(count, most)
    return (2 * np.arange(taken) + 1) * count // max(2 * taken, 1)


class Substitutions(NamedTuple):
    row: Integers
    base: Integers
    strand: Integers
    reverse: Integers
    band: Integers
    molecules: Floats  # copies of one molecule share a count of 1


class Indels(NamedTuple):
    """One for each allele."""

    row: Integers  # of its repeat's first base
    length: Integers
    unit: Integers
    repeat: Integers
    molecules: Floats


class Observations:
    """Threads add to it. It holds sums of integers, so their order doesn't matter."""

    def __init__(self, windows: Integers) -> None:
        self.windows = windows
        # Molecules, by row (the windows end to end), direction and original strand.
        self.depths = np.zeros((len(windows) * WINDOW, 2, 2), np.int32)
        self.band_calls = np.zeros((4, 7), np.int64)  # by the original strand's base, and by band
        self._cells = [(np.empty(0, np.int64), np.empty(0))] * 2
        self._lock = threading.Lock()

    @property
    def ranges(self) -> Ranges:
        return merge_intervals(np.column_stack((self.windows, self.windows + 1)) << WINDOW_SHIFT)

    def add(self, substitutions: Integers, indels: Integers, band_calls: Integers) -> None:
        """Cells are packed as `substitutions` and `indels` unpack them."""
        with self._lock:
            self.band_calls += band_calls
            for kind, new in enumerate((substitutions, indels)):
                cells, counts = self._cells[kind]
                cells, merged = np.unique(np.r_[cells, new], return_inverse=True)
                counts = np.bincount(merged, np.r_[counts, np.ones(len(new))]).astype(float)
                self._cells[kind] = cells, counts

    def substitutions(self) -> Substitutions:
        cells, counts = self._cells[0]
        fields = cells >> 10, cells >> 8 & 3, cells >> 7 & 1, cells >> 6 & 1, cells >> 3 & 7
        return Substitutions(*fields, counts / ((cells & 7) + 1))

    def indels(self) -> Indels:
        cells, counts = self._cells[1]
        alleles, allele = np.unique(cells >> 3, return_inverse=True)
        fields = alleles >> 21, (alleles >> 14 & 127) - 64, alleles >> 8 & 63, alleles & 255
        return Indels(*fields, np.bincount(allele, counts / ((cells & 7) + 1)).astype(float))

    def bases(self, header: Header, reference: Reference) -> Integers:
        """The reference at each row; N in windows without reads."""
        codes = np.full((len(self.windows), WINDOW), N, np.int64)
        for index in np.flatnonzero(self.depths.reshape(len(codes), 4 * WINDOW).any(axis=1)):
            key = int(self.windows[index]) << WINDOW_SHIFT
            contig, start = header.contigs[key >> CONTIG_SHIFT], key & POSITION_MASK
            codes[index] = reference.codes(contig, start, start + WINDOW)
        return codes.ravel()
