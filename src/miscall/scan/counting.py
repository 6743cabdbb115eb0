"""Turn reads into blocks of counts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from miscall.alignments.regions import Ranges
from miscall.pileup import Part, Pileup
from miscall.scan._counter import SiteCounter
from miscall.scan.counts import ReadTotals

_BLOCK_BYTES = 1 << 20  # for all samples together
Consumer = TypeVar("Consumer")  # it has a method `add(block)`


@dataclass(frozen=True)
class Counting:
    """The reads to count, and how."""

    pileup: Pileup
    ranges: Ranges
    trials: str | None = None  # see ScanSettings.trials
    primers: str | None = None  # the digest of the pileup's scheme
    mates_corrected: bool = False

    def count(
        self, new_consumer: Callable[[Part], Consumer], group_of: Mapping[str, str] | None = None
    ) -> list[tuple[Consumer, ReadTotals]]:
        """A consumer for each group in each part. `group_of` maps read groups to groups."""
        size = _BLOCK_BYTES // len(set(group_of.values())) if group_of else _BLOCK_BYTES
        libraries = self.pileup.reader.header.library_of_read_group

        def new_counter(part: Part) -> SiteCounter:
            owner = group_of or {}
            own = {id: name for id, name in libraries.items() if owner.get(id, "") == part.sample}
            return SiteCounter(part, new_consumer(part), self.trials, own, size)

        counters = self.pileup.walk(new_counter, self.ranges, group_of)
        return [(counter.consumer, counter.totals) for counter in counters]
