"""A look at the reads that a file begins with, for checks that concern the whole library."""

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miscall.formats import bases

_FIXED = struct.Struct("<iiiBBHHHi12x")
_NOT_PRIMARY, _UNMAPPED = 0x900, 0x4
_ALIGNED, _IN_READ, _IN_REFERENCE = (0, 7, 8), (0, 1, 4, 7, 8), (0, 2, 3, 7, 8)
_CODES = bases.encode(b"=ACMGRSVTWYHKDBN")


class FirstRead(NamedTuple):
    contig: int  # -1 if it is unmapped
    position: int
    cigar: bytes  # these three as BAM stores them
    sequence: bytes
    qualities: bytes

    def aligned_runs(self) -> Iterator[tuple[int, NDArray[np.uint8]]]:
        """The position and the base codes of each gapless run. "=" counts as N."""
        packed = np.frombuffer(self.sequence, np.uint8)
        codes = _CODES[np.column_stack((packed >> 4, packed & 15)).ravel()]
        position, offset = self.position, 0
        for (operation,) in struct.iter_unpack("<I", self.cigar):
            length, kind = divmod(operation, 16)
            if kind in _ALIGNED:
                yield position, codes[offset : offset + length]
            offset += length * (kind in _IN_READ)
            position += length * (kind in _IN_REFERENCE)


def primary_reads(chunks: Iterable[bytearray]) -> Iterator[FirstRead]:
    for chunk in map(bytes, chunks):
        at = 0
        while at < len(chunk):
            size, contig, position, name, _, _, steps, flag, length = _FIXED.unpack_from(chunk, at)
            cigar = at + _FIXED.size + name
            sequence = cigar + 4 * steps
            qualities = sequence + (length + 1) // 2
            at += 4 + size
            if length and not flag & _NOT_PRIMARY:
                yield FirstRead(
                    -1 if flag & _UNMAPPED else contig,
                    position,
                    chunk[cigar:sequence],
                    chunk[sequence:qualities],
                    chunk[qualities : qualities + length],
                )
