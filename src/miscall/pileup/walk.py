"""Feed reads to walkers: one for each sample, in each part of the genome that a thread reads."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise, zip_longest
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import AlignmentReader, ReadFilter
from miscall.alignments._window import ReferenceWindow
from miscall.alignments.chunks import read_ahead
from miscall.alignments.regions import END_KEY, EVERYTHING, POSITION_MASK, Ranges, clip
from miscall.formats.intervals import merge_intervals
from miscall.formats.reference import Reference
from miscall.pileup._groups import ReadGroups
from miscall.pileup._walker import Walker
from miscall.pileup.read_checks import refuse_converted_reads
from miscall.pileup.terms import Integers

AnyWalker = TypeVar("AnyWalker", bound=Walker)
_WALKERS_PER_THREAD = 8  # parts differ in their work, so smaller ones keep all threads busy
_MOST_CHUNKS = 16
_NO_RECORDS = np.empty((0, 2), np.int32)


@dataclass(frozen=True)
class Part:
    """What one walker covers."""

    pileup: "Pileup"
    start: int  # keys. With a margin, the ranges reach beyond them
    end: int
    ranges: Ranges  # with an empty one at the very end, which spares the kernel a bounds check
    sample: str
    groups: Mapping[str, int]  # the numbers of the read groups, which grow as they appear


@dataclass(frozen=True)
class Pileup:
    """Aligned reads, and which of them to use."""

    reader: AlignmentReader
    reference: Reference
    read_filter: ReadFilter = field(default_factory=ReadFilter)
    seed: int = 0  # decides which of two overlapping mates counts
    threads: int = 1
    samples: Sequence[str] = ()  # for `walk_samples` to keep apart; none pools all reads as ""
    primers: Integers | None = field(default=None, kw_only=True)  # from primers.locate_primers
    # False where only a control is walked, which may lie among bisulfite reads.
    refuses_converted: bool = field(default=True, kw_only=True)

    def __post_init__(self) -> None:
        # In any case this looks at the first reads, while a pipe still has them.
        if self.reader.first_reads.aligned and self.refuses_converted:
            refuse_converted_reads(self.reader, self.reference)

    def new_window(self) -> ReferenceWindow:
        return ReferenceWindow(self.reference, self.reader.header, self.reader.name)

    def walk(
        self,
        new_walker: Callable[[Part], AnyWalker],
        ranges: Ranges = EVERYTHING,
        sample_of: Mapping[str, str | None] | None = None,
        *,
        others: str | None = "",
        margin: int = 0,
    ) -> list[AnyWalker]:
        """The finished walkers, in coordinate order. Their sums don't depend on the threads.

        `sample_of` keeps read groups apart; other reads form the sample `others`, if any. With a
        `margin`, walkers also see so many bases around their ranges, which a neighbour may see too.
        """
        walkers_in_part = len(set(sample_of.values())) if sample_of else 1
        wanted = self.threads * max(_WALKERS_PER_THREAD // walkers_in_part, 1)
        keys = self.reader.boundaries(ranges, wanted if self.threads > 1 else 1)
        failed = threading.Event()
        numbers: dict[str, int] = {}
        # Once it has freed so large a block, glibc reuses the batches' memory without page faults.
        np.empty(1 << 23, np.uint8)

        def walk_part(start: int, end: int) -> list[AnyWalker]:
            own = clip(ranges, start, end)
            if margin:
                before = np.minimum(own[:, 0] & POSITION_MASK, margin)
                own = merge_intervals(np.column_stack((own[:, 0] - before, own[:, 1] + margin)))
            bounds, groups = np.append(own, [[END_KEY, END_KEY]], axis=0), ReadGroups(numbers)
            walkers: dict[str, AnyWalker] = {}
            owners: list[int] = []  # the index of each read group's walker

            def walker_for(sample: str | None) -> int:
                if sample is None:
                    return -1
                if sample not in walkers:
                    walkers[sample] = new_walker(Part(self, start, end, bounds, sample, numbers))
                return list(walkers).index(sample)

            for sample in sample_of.values() if sample_of else [""]:
                walker_for(sample)

            def shares_of(chunk: bytearray) -> list[NDArray[np.int32]]:
                """The records of each walker."""
                records = groups.list_records(chunk)
                if not sample_of:
                    return [records]
                owners.extend(
                    walker_for(sample_of.get(n, others)) for n in list(numbers)[len(owners) :]
                )
                return _shared_out(records, np.array(owners)[records[:, 1]], len(walkers))

            # A walker that takes several chunks in a row finds its tables in the processor's cache.
            chunks = self._chunks(own, is_alone=len(keys) == 2)
            while batch := list(islice(chunks, min(walkers_in_part, _MOST_CHUNKS))):
                if failed.is_set():
                    return []
                by_walker = zip_longest(*map(shares_of, batch), fillvalue=_NO_RECORDS)
                for walker, shares in zip(walkers.values(), by_walker, strict=True):
                    for chunk, records in zip(batch, shares, strict=True):
                        walker.feed(chunk, records)
            for walker in walkers.values():
                walker.finish()
            return list(walkers.values())

        if len(keys) == 2:
            return walk_part(*keys)
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(self.threads) as pool:
            try:
                parts = [pool.submit(walk_part, *bounds) for bounds in pairwise(keys)]
                return [walker for part in parts for walker in part.result()]
            finally:
                failed.set()

    @property
    def sample_of(self) -> dict[str, str]:
        groups = self.reader.header.sample_of_read_group.items()
        return {group: sample for group, sample in groups if sample in self.samples}

    def walk_samples(
        self, new_walker: Callable[[Part], AnyWalker], ranges: Ranges = EVERYTHING, margin: int = 0
    ) -> list[AnyWalker]:
        """Among `samples`, "" stands for the reads of no read group in the header."""
        owners: dict[str, str | None] = dict(self.sample_of)
        others = None
        if owners and "" in self.samples:
            owners, others = dict.fromkeys(self.reader.header.sample_of_read_group) | owners, ""
        return self.walk(new_walker, ranges, owners, others=others, margin=margin)

    def _chunks(self, ranges: Ranges, is_alone: bool) -> Iterator[bytearray]:
        """Where the genome can't be cut into parts, a second thread decompresses the file."""
        chunks = self.reader.sorted_chunks(ranges)
        ahead = self.threads > 1 and is_alone and self.reader.is_file
        return read_ahead(chunks) if ahead else chunks


def _shared_out(
    records: NDArray[np.int32], owners: Integers, count: int
) -> list[NDArray[np.int32]]:
    """The records of each owner from 0 on, in their order."""
    order = np.argsort(owners, kind="stable")
    starts = np.searchsorted(owners[order], np.arange(count + 1)).tolist()
    ordered = records.take(order, axis=0)
    return [ordered[start:end] for start, end in pairwise(starts)]
