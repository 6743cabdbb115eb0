"""Turn reads into blocks of counts."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from miscall.alignments.regions import Ranges
from miscall.pileup import Part, Pileup
from miscall.scan._counter import SiteCounter
from miscall.scan.counts import ReadTotals

_BLOCK_BYTES = 1 << 20  # for all samples together
_LEAST_BLOCK_BYTES = 1 << 18  # or Python's cost for each block would outweigh its sites'
Consumer = TypeVar("Consumer")  # it has a method `add(block)`


def count_reads(
    pileup: Pileup,
    ranges: Ranges,
    trials: str | None,
    new_consumer: Callable[[], Consumer],
    group_of: Mapping[str, str],
) -> dict[str, tuple[list[Consumer], ReadTotals]]:
    """For each group, its consumers in coordinate order. `trials` is as in ScanSettings.

    `group_of` maps read groups to groups; the other reads form the group "".
    """
    size = max(_BLOCK_BYTES // max(len(set(group_of.values())), 1), _LEAST_BLOCK_BYTES)
    libraries = pileup.reader.header.library_of_read_group

    def new_counter(part: Part) -> SiteCounter:
        own = {id: name for id, name in libraries.items() if group_of.get(id, "") == part.sample}
        return SiteCounter(part, new_consumer(), trials, own, size)

    groups: dict[str, list[SiteCounter]] = {}
    for counter in pileup.walk(new_counter, ranges, group_of):
        groups.setdefault(counter.part.sample, []).append(counter)
    return {
        name: ([counter.consumer for counter in parts], ReadTotals.of(c.totals for c in parts))
        for name, parts in groups.items()
    }
