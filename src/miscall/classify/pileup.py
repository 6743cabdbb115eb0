"""Gather the calls at chosen sites, as sums or one by one."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from miscall.alignments.filters import SKIP_REASONS
from miscall.alignments.regions import EVERYTHING, Ranges
from miscall.classify.judging._sums import add_calls
from miscall.classify.judging.tallies import QUERY_SHIFT, TALLY
from miscall.formats.intervals import merge_intervals
from miscall.pileup import Part, Pileup, Walker
from miscall.pileup.terms import Floats, Integers, Kind, Records
from miscall.pileup.walk import AnyWalker


@dataclass(frozen=True)
class Reads(Pileup):
    samples: Sequence[str] = ()  # to be kept apart; none pools all reads

    def walk_samples(
        self, new_walker: Callable[[Part], AnyWalker], ranges: Ranges = EVERYTHING
    ) -> list[AnyWalker]:
        groups = self.reader.header.sample_of_read_group.items()
        sample_of = {group: sample for group, sample in groups if sample in self.samples}
        return self.walk(new_walker, ranges, sample_of, others=None, counts_spanning_reads=True)


class _Tallier(Walker):
    """Keeps sums, so memory is the same at any depth."""

    def __init__(self, part: Part, queries: Integers, take: Callable[[Records], object]) -> None:
        super().__init__(part, [Kind.CALL])
        self._queries, self._take = queries, take
        self._tallies = np.empty(0, TALLY)  # until the sites come, "query" holds a site's number

    def add_events(self, events: Records) -> None:
        earlier = self._tallies
        sites, rows = np.unique(np.r_[earlier["query"], events["site"]], return_inverse=True)
        self._tallies = np.zeros(len(sites), TALLY)
        self._tallies[rows[: len(earlier)]], events["site"] = earlier, rows[len(earlier) :]
        self._tallies["query"] = sites
        add_calls(self._tallies, events)

    def add_sites(self, sites: Records) -> None:
        sites = sites[self._tallies["query"]]
        self._tallies["context"] = np.column_stack(np.unravel_index(sites["context"], (5,) * 5))
        first, end = np.searchsorted(self._queries, (sites["key"] + [[0], [1]]) << QUERY_SHIFT)
        tallies, self._tallies = np.repeat(self._tallies, end - first), np.empty(0, TALLY)
        tallies["query"] = np.arange(len(tallies)) + np.repeat(
            end - np.cumsum(end - first), end - first
        )
        self._take(tallies)


def tally_queries(
    reads: Reads, queries: Integers, take: Callable[[int, Records], object]
) -> Counter[str]:
    """Threads hand `take` a sample's index and tallies for the sorted queries, in no set order.

    Returns the number of reads that span a site, used or skipped for each reason.
    """

    def new_tallier(part: Part) -> _Tallier:
        sample = reads.samples.index(part.sample) if reads.samples else 0
        return _Tallier(part, queries, lambda tallies: take(sample, tallies))

    talliers = reads.walk_samples(new_tallier, _ranges(queries >> QUERY_SHIFT))
    counts = np.sum([tallier.reads for tallier in talliers], axis=0)
    return Counter(dict(zip((*SKIP_REASONS, "used"), counts.tolist(), strict=False)))


class _CallLister(Walker):
    def __init__(self, part: Part, keys: Integers, shares: Floats) -> None:
        super().__init__(part, [Kind.CALL])
        self._keys, self._shares, self.calls = keys, shares, list[Records]()

    def add_events(self, events: Records) -> None:
        events["site"] = np.searchsorted(self._keys, self.keys_of(events))
        self.calls.append(events[events["molecule"] < self._shares[events["site"]] * 2**32])


def list_calls(reads: Reads, keys: Integers, shares: Floats) -> Records:
    """The calls of a share of the molecules, by site, with each second mate after the first."""
    listers = reads.walk_samples(lambda part: _CallLister(part, keys, shares), _ranges(keys))
    calls = np.concatenate([calls for lister in listers for calls in lister.calls])
    return calls[np.lexsort((calls["molecule"], calls["site"]))]


def _ranges(keys: Integers) -> Ranges:
    return merge_intervals(np.column_stack((keys, keys + 1)))
