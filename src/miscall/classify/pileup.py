"""Gather the calls at chosen sites, as sums or one by one."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from miscall.alignments.filters import SKIP_REASONS
from miscall.alignments.regions import EVERYTHING, Ranges
from miscall.classify.judging._tallier import MARGIN, Tallier
from miscall.classify.judging._tallies import CALL
from miscall.classify.profile.observations import Observations
from miscall.formats.intervals import merge_intervals
from miscall.pileup import Part, Pileup
from miscall.pileup.terms import Floats, Records
from miscall.pileup.walk import AnyWalker


@dataclass(frozen=True)
class Reads(Pileup):
    samples: Sequence[str] = ()  # to be kept apart; none pools all reads
    # Take the qualities as they stand, as the paper does, without undoing BAQ or a recalibration.
    as_stated: bool = field(default=False, kw_only=True)

    def walk_samples(
        self, new_walker: Callable[[Part], AnyWalker], ranges: Ranges = EVERYTHING, margin: int = 0
    ) -> list[AnyWalker]:
        groups = self.reader.header.sample_of_read_group.items()
        sample_of = {group: sample for group, sample in groups if sample in self.samples}
        return self.walk(new_walker, ranges, sample_of, others=None, margin=margin)


def tally_queries(
    reads: Reads,
    queries: Records,
    take: Callable[[int, Records], object],
    observed: Sequence[Observations] = (),
    shares: Floats | None = None,
) -> Counter[str]:
    """Threads hand `take` a sample's index and tallies for the sorted queries, in no set order.

    The same pass fills each sample's `observed`. Returns the number of reads that span a site,
    used or skipped for each reason.
    """
    observed = observed or [Observations(np.empty(0, np.int64))] * max(len(reads.samples), 1)

    def new_tallier(part: Part) -> Tallier:
        sample = reads.samples.index(part.sample) if reads.samples else 0
        return Tallier(part, observed[sample], queries, partial(take, sample), shares)

    sites = np.column_stack((queries["key"], queries["key"] + 1))
    ranges = merge_intervals(np.concatenate((sites, observed[0].ranges)), 2 * MARGIN)
    talliers = reads.walk_samples(new_tallier, ranges, MARGIN)
    counts = np.sum([tallier.spanning for tallier in talliers], axis=0)
    return Counter(dict(zip((*SKIP_REASONS, "used"), counts.tolist(), strict=True)))


def list_calls(reads: Reads, queries: Records, shares: Floats) -> Records:
    """The calls of a share of the molecules, by query, with each second mate after the first."""
    parts = [np.empty(0, CALL)]
    tally_queries(reads, queries, lambda _, calls: parts.append(calls), shares=shares)
    calls = np.concatenate(parts)
    return calls[np.lexsort((calls["molecule"], calls["site"]))]
