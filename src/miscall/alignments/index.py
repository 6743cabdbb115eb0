"""Where in a BAM file to start reading for a position, from its BAI or CSI index."""

import gzip
import os
import struct
from array import array
from bisect import bisect_right
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.regions import CONTIG_SHIFT, END_KEY, Ranges
from miscall.errors import DataError
from miscall.formats.streams import open_input

_BAI_WINDOW_SHIFT = 14
_BAI_DEPTH = 5
_MAX_FIELD_SIZE = 1 << 26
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
    """The newest, since --write-index leaves an old BAI beside its CSI."""
    stems = (file, os.path.splitext(file)[0])
    candidates = (stem + suffix for stem in stems for suffix in suffixes)
    return max(filter(os.path.isfile, candidates), key=os.path.getmtime, default=None)


def stale_index(index_path: str, name: str) -> DataError:
    return DataError(
        f"the index {index_path} is stale or damaged: it doesn't describe {name}; "
        "run `samtools index` again"
    )


def read_bam_index(path: str, name: str) -> BamIndex:
    with open_input(path) as source:
        try:
            return _parse(source.stream)
        except (struct.error, ValueError, OverflowError):
            raise stale_index(path, name) from None


def _parse(stream: IO[bytes]) -> BamIndex:
    def take(layout: str) -> tuple[int, ...]:
        if (size := struct.calcsize("<" + layout)) > _MAX_FIELD_SIZE:
            raise ValueError
        return struct.unpack("<" + layout, stream.read(size))

    is_csi = (magic := stream.read(4)) == b"CSI\1"
    shift, depth, extra = take("III") if is_csi else (_BAI_WINDOW_SHIFT, _BAI_DEPTH, 0)
    if not (is_csi or magic == b"BAI\1") or depth > 10 or shift > 31:
        raise ValueError
    level_starts = [(8**level - 1) // 7 for level in range(depth + 2)]
    (contigs,) = take(f"{extra}xI")
    keys, offsets, end_offset = array("q"), array("q"), 0
    for contig in range(contigs):
        marks = []
        for _ in range(*take("I")):
            number, *overlapping, chunks = take("IqI" if is_csi else "II")
            bounds = take(f"{2 * chunks}q")
            if number >= level_starts[-1] or not chunks:  # a pseudo-bin of counts
                continue
            end_offset = max(end_offset, *bounds)
            marks.append((0, min(bounds)))
            if any(overlapping):
                level = bisect_right(level_starts, number) - 1
                start = (number - level_starts[level]) << (shift + 3 * (depth - level))
                marks.append((start, overlapping[0]))
        if not is_csi:
            windows = enumerate(take(f"{take('I')[0]}q"))
            marks += [(window << shift, offset) for window, offset in windows if offset]
        # Going backward leaves each position with its smallest offset.
        for position, offset in reversed(dict(sorted(marks, reverse=True)).items()):
            keys.append((contig << CONTIG_SHIFT) + position)
            offsets.append(offset)
    return BamIndex(np.asarray(keys), np.asarray(offsets), end_offset, contigs)


def check_cram_index(path: str, file: str, name: str) -> None:
    """The last slice that a current index lists ends just before the file does."""
    try:
        with gzip.open(path) as rows:
            end = max((sum(map(int, row.split()[3:6])) for row in rows), default=None)
    except (OSError, EOFError, ValueError):
        raise stale_index(path, name) from None
    if end is not None and not 0 < os.path.getsize(file) - end < _CRAM_SLACK:
        raise stale_index(path, name)
