"""Turn reads into blocks of counts, with a thread for each part of an indexed BAM."""

import threading
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeVar

from miscall.alignments import AlignmentReader, ReadFilter
from miscall.alignments._chunks import split_by_read_group
from miscall.alignments._window import ReferenceWindow
from miscall.alignments.regions import EVERYTHING, Ranges, clip
from miscall.formats.reference import Reference
from miscall.scan._tally import Tally
from miscall.scan.counts import Block, ReadTotals

Result = TypeVar("Result")

_BLOCK_BYTES = 1 << 19
_PARTS_PER_THREAD = 4


class _CancelledError(Exception):
    pass


@dataclass(frozen=True)
class Counting:
    """The reads to count, and how."""

    reader: AlignmentReader
    reference: Reference
    read_filter: ReadFilter = field(default_factory=ReadFilter)
    ranges: Ranges = field(default_factory=EVERYTHING.copy)
    trials: str | None = None  # see ScanSettings.trials
    threads: int = 1
    _cancelled: threading.Event = field(default_factory=threading.Event, init=False)

    def map_parts(self, work: Callable[[Ranges], Result]) -> list[Result]:
        """Call `work` with the ranges of each part. The results are in coordinate order."""
        wanted = self.threads * _PARTS_PER_THREAD if self.threads > 1 else 1
        keys = self.reader.boundaries(self.ranges, wanted)
        parts = [clip(self.ranges, start, end) for start, end in pairwise(keys)]
        if len(parts) == 1:
            return [work(parts[0])]
        with ThreadPoolExecutor(self.threads) as pool:
            try:
                return list(pool.map(work, parts))
            except BaseException:
                self._cancelled.set()
                raise

    def count(self, ranges: Ranges, consume: Callable[[Block], object]) -> ReadTotals:
        """Hand the blocks of some ranges to `consume`."""
        return self.count_groups(ranges, None, lambda _: consume)[""]

    def count_groups(
        self,
        ranges: Ranges,
        group_of: Mapping[str, str] | None,
        consumer_for: Callable[[str], Callable[[Block], object]],
    ) -> dict[str, ReadTotals]:
        """`group_of` maps read groups to groups. All other reads form the group ""."""
        tallies: dict[str, tuple[Tally, Callable[[Block], object]]] = {}

        def start(group: str) -> None:
            window = ReferenceWindow(self.reference, self.reader.header, self.reader.name)
            tally = Tally(window, self.read_filter, ranges, self.trials)
            tallies[group] = tally, consumer_for(group)

        for group in dict.fromkeys(group_of.values()) if group_of else [""]:
            start(group)
        with closing(self._grouped_chunks(ranges, group_of)) as chunks:
            for group, chunk in chunks:
                if group not in tallies:
                    start(group)
                tally, consume = tallies[group]
                tally.add(chunk)
                if tally.pile.finished_bytes * len(tallies) > _BLOCK_BYTES:
                    consume(tally.pile.take_block())
        for tally, consume in tallies.values():
            consume(tally.pile.take_block(last=True))
        return {group: tally.finish() for group, (tally, _) in tallies.items()}

    def _grouped_chunks(
        self, ranges: Ranges, group_of: Mapping[str, str] | None
    ) -> Generator[tuple[str, bytearray], None, None]:
        by_tag = {tag.encode(errors="surrogateescape"): g for tag, g in (group_of or {}).items()}
        for chunk in self.reader.sorted_chunks(ranges):
            if self._cancelled.is_set():
                raise _CancelledError
            parts = split_by_read_group(chunk, by_tag) if by_tag else {None: chunk}
            yield from ((group or "", part) for group, part in parts.items())
