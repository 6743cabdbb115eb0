"""Where in a BAM file to start reading for a position, from its BAI or CSI index."""

import gzip
import os
import struct
from array import array
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.regions import CONTIG_SHIFT, END_KEY, Ranges
from miscall.errors import DataError
from miscall.formats.streams import open_input

_BAI_WINDOW_SHIFT = 14
_BAI_DEPTH = 5
# What may follow a CRAM's last slice: its container's header, and the closing container.
_CRAM_SLACK = 1024


@dataclass(frozen=True)
class BamIndex:
    """Landmarks: no record that overlaps `keys[i]` or lies past it starts before `offsets[i]`."""

    keys: NDArray[np.int64]
    offsets: NDArray[np.int64]  # BGZF virtual offsets
    end_offset: int  # after the last record that has a position
    contigs: int

    def offset_for(self, key: int) -> int:
        if not len(self.keys):
            return self.end_offset
        return int(self.offsets[max(int(self.keys.searchsorted(key, side="right")) - 1, 0)])

    def boundaries(self, ranges: Ranges, parts: int) -> list[int]:
        """Keys that cut the ranges into at most so many parts, of about equal size on disk."""
        sizes = np.diff(self.offsets >> 16, append=self.end_offset >> 16).clip(0)
        following = np.append(self.keys[1:], END_KEY)
        touched = np.searchsorted(ranges[:, 0], following) > np.searchsorted(
            ranges[:, 1], self.keys, side="right"
        )
        before = np.cumsum(sizes * touched) - sizes * touched
        cuts = np.searchsorted(before, (sizes * touched).sum() * np.arange(1, parts) // parts)
        return sorted({0, *self.keys[cuts[cuts < len(self.keys)]].tolist(), END_KEY})


def find_index(file: str, suffixes: tuple[str, ...]) -> str | None:
    stems = (file, os.path.splitext(file)[0])
    candidates = (stem + suffix for stem in stems for suffix in suffixes)
    return next(filter(os.path.isfile, candidates), None)


def stale_index(index_path: str, name: str) -> DataError:
    return DataError(
        f"the index {index_path} is stale or damaged: it doesn't describe {name}; "
        "run `samtools index` again"
    )


def read_bam_index(path: str, name: str) -> BamIndex:
    with open_input(path) as source:
        data = source.stream.read()
    try:
        return _parse(data)
    except (struct.error, ValueError, OverflowError):
        raise stale_index(path, name) from None


def _parse(data: bytes) -> BamIndex:
    is_csi = data.startswith(b"CSI\1")
    if not is_csi and not data.startswith(b"BAI\1"):
        raise ValueError
    shift, depth, extra = struct.unpack_from("<IIi", data, 4) if is_csi else (0, _BAI_DEPTH, -12)
    if depth > 10 or shift > 31:
        raise ValueError
    level_starts = [(8**level - 1) // 7 for level in range(depth + 2)]
    (contigs,) = struct.unpack_from("<I", data, 16 + extra)
    at, end_offset = 20 + extra, 0
    keys, offsets = array("q"), array("q")
    bin_head = struct.Struct("<IQI" if is_csi else "<II")
    for contig in range(contigs):
        (bins,) = struct.unpack_from("<I", data, at)
        at += 4
        marks = []
        for _ in range(bins):
            number, *overlapping, chunks = bin_head.unpack_from(data, at)
            at += bin_head.size
            bounds = struct.unpack_from(f"<{2 * chunks}q", data, at)
            at += 16 * chunks
            if number >= level_starts[-1] or not chunks:  # a pseudo-bin of counts
                continue
            end_offset = max(end_offset, max(bounds))
            marks.append((0, min(bounds)))
            if is_csi and overlapping[0]:
                level = sum(start <= number for start in level_starts) - 1
                start = (number - level_starts[level]) << (shift + 3 * (depth - level))
                marks.append((start, overlapping[0]))
        if not is_csi:
            (windows,) = struct.unpack_from("<I", data, at)
            linear = struct.unpack_from(f"<{windows}q", data, at + 4)
            at += 4 + 8 * windows
            marks += [(i << _BAI_WINDOW_SHIFT, offset) for i, offset in enumerate(linear) if offset]
        # Going backward leaves each position with its smallest offset.
        for position, offset in reversed(dict(sorted(marks, reverse=True)).items()):
            keys.append((contig << CONTIG_SHIFT) + position)
            offsets.append(offset)
    return BamIndex(np.array(keys), np.array(offsets), end_offset, contigs)


def check_cram_index(path: str, file: str, name: str) -> None:
    """The last slice that a current index lists ends just before the file does."""
    try:
        with gzip.open(path) as rows:
            end = max((sum(map(int, row.split()[3:6])) for row in rows), default=None)
    except (OSError, EOFError, ValueError):
        raise stale_index(path, name) from None
    if end is not None and not 0 < os.path.getsize(file) - end < _CRAM_SLACK:
        raise stale_index(path, name)
