"""Parts of a genome as ranges of keys. A key is contig index × 2³² + position (from 0)."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.header import Header
from miscall.errors import DataError, UsageError
from miscall.formats.intervals import merge_intervals

Ranges = NDArray[np.int64]  # sorted, disjoint rows of start key and end key

CONTIG_SHIFT = 32
POSITION_MASK = (1 << CONTIG_SHIFT) - 1
END_KEY = 2**63 - 1  # past the reads that have no position
EVERYTHING: Ranges = np.array([[0, END_KEY]], dtype=np.int64)
NOTHING: Ranges = EVERYTHING[:0]


def key_ranges(
    intervals: Mapping[str, NDArray[np.int64]], header: Header, *, skip_unknown: bool = False
) -> Ranges:
    """Ranges for each contig's rows of start and end.

    A range that reaches its contig's end goes on to the next contig, or after the last one to
    END_KEY. So ranges that tile the genome also tile the file, reads without a position included.
    """
    parts = [NOTHING]
    for contig, rows in intervals.items():
        if (index := header.contig_index.get(contig)) is None:
            if skip_unknown:
                continue
            raise DataError(f"a region is on {contig!r}, but the reads' header has no such contig")
        length, first = header.lengths[index], index << CONTIG_SHIFT
        following = END_KEY if index + 1 == len(header.contigs) else (index + 1) << CONTIG_SHIFT
        if rows[:, 0].max(initial=0) >= length and not skip_unknown:
            raise DataError(f"a region starts past the end of {contig!r} ({length:,} bases)")
        inside = rows[rows[:, 0] < length]
        ends = np.where(inside[:, 1] >= length, following, inside[:, 1] + first)
        parts.append(np.column_stack((inside[:, 0] + first, ends)))
    return merge_intervals(np.concatenate(parts))


def parse_regions(texts: Iterable[str], header: Header) -> Ranges:
    """Regions as samtools takes them: CONTIG, CONTIG:FIRST or CONTIG:FIRST-LAST, from 1."""
    parts = [NOTHING]
    for text in texts:
        contig, first, last = text, 1, POSITION_MASK
        match = re.fullmatch(r"(.+):([0-9][0-9,]{0,14})(?:-([0-9][0-9,]{0,14})?)?", text)
        if match and text not in header.contig_index:
            contig, first = match[1], int(match[2].replace(",", ""))
            last = int(match[3].replace(",", "")) if match[3] else last
        if not 1 <= first <= last:
            raise UsageError(f"the region {text!r} must count from 1, and end after its start")
        parts.append(key_ranges({contig: np.array([[first - 1, last]])}, header))
    return merge_intervals(np.concatenate(parts))


def clip(ranges: Ranges, start: int, end: int) -> Ranges:
    clipped = ranges.clip(start, end)
    return clipped[clipped[:, 0] < clipped[:, 1]]
