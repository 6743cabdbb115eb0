"""Run the kernels over the reads that cover some queries."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from miscall.alignments import SKIP_REASONS, AlignmentReader, ReadFilter
from miscall.alignments._chunks import split_by_read_group
from miscall.alignments._window import ReferenceWindow
from miscall.alignments.regions import NOTHING, Ranges
from miscall.classify._pileup import CallLister, Tallier
from miscall.classify.tallies import QUERY_SHIFT, Floats, Integers, Records
from miscall.formats.reference import Reference

_TALLIES_PER_BATCH = 2048
_JOINED_GAP = 1 << 14


@dataclass(frozen=True)
class Reads:
    """Aligned reads, and which of them to use."""

    reader: AlignmentReader
    reference: Reference
    read_filter: ReadFilter = ReadFilter()  # noqa: RUF009 (it is frozen)
    samples: Sequence[str] = ()  # to be kept apart; none pools all reads
    seed: int = 0  # decides which of two overlapping mates counts
    threads: int = 1

    def new_window(self) -> ReferenceWindow:
        return ReferenceWindow(self.reference, self.reader.header, self.reader.name)

    def chunks(self, ranges: Ranges | None = None) -> Iterator[bytearray]:
        """The reads in coordinate order, of at most one sample or pooled."""
        assert len(self.samples) <= 1
        return (chunk for _, chunk in self.chunks_by_sample(ranges))

    def chunks_by_sample(self, ranges: Ranges | None) -> Iterator[tuple[int, bytearray]]:
        chunks = self.reader.sorted_chunks(ranges)
        if self.threads > 1:
            chunks = _read_ahead(chunks)
        index = {sample: number for number, sample in enumerate(self.samples)}
        sample_of = {
            group.encode(errors="surrogateescape"): index[sample]
            for group, sample in self.reader.header.sample_of_read_group.items()
            if sample in index
        }
        for chunk in chunks:
            parts = split_by_read_group(chunk, sample_of) if index else {0: chunk}
            yield from ((sample, part) for sample, part in parts.items() if sample is not None)


def tally_queries(
    reads: Reads, queries: Integers, read_counts: Counter[str] | None = None
) -> Iterator[tuple[int, Records]]:
    """Batches of tallies for sorted queries, each with its sample's index.

    `read_counts` receives the number of reads that span a site, used or skipped for each reason.
    """
    samples = max(len(reads.samples), 1)
    batch = max(_TALLIES_PER_BATCH // samples, 32)
    talliers = [
        Tallier(queries, reads.new_window(), reads.read_filter, reads.seed, batch)
        for _ in range(samples)
    ]
    for sample, chunk in reads.chunks_by_sample(_ranges(queries)):
        offset = 0
        while (offset := talliers[sample].feed(chunk, offset)) < len(chunk):
            yield sample, talliers[sample].take_finished()
    for sample, tallier in enumerate(talliers):
        yield sample, tallier.take_finished(at_end=True)
        if read_counts is not None:
            read_counts.update(dict(zip((*SKIP_REASONS, "used"), tallier.reads, strict=True)))


def list_calls(reads: Reads, queries: Integers, shares: Floats) -> Records:
    """The calls of a share of the molecules at each query."""
    lister = CallLister(queries, reads.new_window(), reads.read_filter, reads.seed, shares)
    for chunk in reads.chunks(_ranges(queries)):
        lister.feed(chunk)
    return lister.calls()


def _ranges(queries: Integers) -> Ranges:
    if not len(queries):
        return NOTHING
    breaks = np.flatnonzero(np.diff(queries) > _JOINED_GAP << QUERY_SHIFT)
    first, last = queries[np.r_[0, breaks + 1]], queries[np.r_[breaks, -1]]
    return np.column_stack((first >> QUERY_SHIFT, (last >> QUERY_SHIFT) + 1))


def _read_ahead(chunks: Iterator[bytearray]) -> Iterator[bytearray]:
    """Decompress the next chunk in another thread."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = pool.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = pool.submit(next, chunks, None)
            yield chunk
    finally:
        pool.shutdown(wait=False)
