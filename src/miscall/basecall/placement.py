"""Place short reads on a small reference, without gaps, on both strands."""

from dataclasses import dataclass
from math import comb, log

import numpy as np
from numpy.typing import NDArray

from miscall.basecall import _place
from miscall.basecall.caller import Bases
from miscall.errors import DataError
from miscall.formats.bases import COMPLEMENT, N
from miscall.formats.reference import Reference

MAX_REFERENCE = 50_000_000  # its index takes 10 bytes a base

_LONGEST_SEED = 12  # the table of seeds then takes 64 MB
_CHANCE = 1e-5
"""The accepted probability that an unrelated read finds a place."""


@dataclass(frozen=True)
class Placements:
    start: NDArray[np.int32]
    """In `Placer.genome`, or -1."""
    mismatches: NDArray[np.int32]
    tied: NDArray[np.int32]

    @property
    def placed(self) -> NDArray[np.bool_]:
        return self.start >= 0


class Placer:
    """`genome` is the contigs end to end, then the reverse complement of that.

    Each contig is followed by its own first bases, since PhiX and other controls are circular.
    """

    def __init__(self, reference: Reference, read_length: int) -> None:
        self.contigs = reference.contigs
        self.lengths = np.array([reference.length(contig) for contig in self.contigs])
        if not 0 < self.lengths.sum() <= MAX_REFERENCE:
            raise DataError(
                f"{reference.name} has {self.lengths.sum():,} bases, and reads are placed on up to "
                f"{MAX_REFERENCE:,}; align first calls to it and give that BAM as --calls"
            )
        parts = []
        for contig, length in zip(self.contigs, self.lengths.tolist(), strict=True):
            codes = reference.codes(contig, 0, length)
            parts.append(np.concatenate([codes, codes[: read_length - 1], np.full(1, N, np.uint8)]))
        self._offsets = np.cumsum([0, *map(len, parts)])
        forward = np.concatenate(parts)
        self.genome = np.concatenate([forward, COMPLEMENT[forward[::-1]]])
        self._seed = int(np.clip(np.ceil(log(len(self.genome), 4)) - 1, 4, _LONGEST_SEED))
        self._starts = np.zeros(4**self._seed + 1, np.int32)
        self._places = np.empty(len(self.genome), np.int32)
        _place.index_seeds(self.genome, self._seed, self._starts, self._places)

    def most_mismatches(self, cycles: int) -> int:
        """The most that still tell a read's true place from chance; -1 if none do."""
        ways = 0
        for mismatches in range(cycles // 3 + 1):
            ways += comb(cycles, mismatches) * 3**mismatches
            if log(ways * len(self.genome)) - cycles * log(4) > log(_CHANCE):
                return mismatches - 1
        return cycles // 3

    def place(self, reads: Bases, mismatches: int) -> Placements:
        most = min(mismatches, self.most_mismatches(reads.shape[1]))
        found = np.empty((len(reads), 3), np.int32)
        reads = np.ascontiguousarray(reads)
        _place.place(reads, self.genome, self._seed, self._starts, self._places, most, found)
        return Placements(*found.T)

    def locate(self, start: NDArray[np.int32], cycles: int) -> NDArray[np.int64]:
        """Rows of contig number, leftmost position and whether reversed.

        The contig is -1 for a read without a place, or with one across a contig's end.
        """
        reverse = start >= len(self.genome) // 2
        leftmost = np.where(reverse, len(self.genome) - start - cycles, start)
        contig = np.searchsorted(self._offsets[1:-1], leftmost, side="right")
        position = leftmost - self._offsets[contig]
        inside = (start >= 0) & (position + cycles <= self.lengths[contig])
        return np.array([np.where(inside, contig, -1), position, reverse & inside], np.int64)
