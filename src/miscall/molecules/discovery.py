"""Find the alleles that the reads' alignments show."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from miscall.alignments.regions import EVERYTHING, Ranges
from miscall.molecules._gatherer import QUERY
from miscall.molecules._survey import InsertionKeeper
from miscall.molecules.queries import Pool, query_rows
from miscall.molecules.terms import LONGEST_ALLELE
from miscall.pileup import Part, Pileup
from miscall.pileup.terms import GOOD_QUALITY, Integers, Kind, Mask, Records

_EVENT_BASES = 16  # an event holds so many of an insertion's


# What an allele's alignments show. Reads are counted, so overlapping mates count twice.
SHOWN = np.dtype([("query", QUERY), ("calls", "i4"), ("good_calls", "i4"), ("depth", "i4")])
Choice = Callable[[Records], Mask]  # among the alleles of some sites, in order


class _Finder(InsertionKeeper):
    def __init__(self, part: Part, choose: Choice) -> None:
        super().__init__(part, [Kind.SUBSTITUTION, Kind.INSERTION, Kind.DELETION])
        self._choose = choose
        self._cells: list[Integers] = []
        self.found: list[Records] = []
        self.inserted: list[bytes] = []  # for each insertion among them

    def add_events(self, events: Records) -> None:
        """Each becomes one number: site, kind, length, bases, and whether its quality is good."""
        kind, length = events["kind"].astype(np.int64), events["length"].astype(np.int64)
        bases = np.where(kind == Kind.SUBSTITUTION, events["base"], events["bases"])
        cells = (events["site"].astype(np.int64) << 2 | kind) << 10 | length
        cells = (cells << 32 | bases * (length <= _EVENT_BASES)) << 1
        self._cells.append((cells | (events["quality"] >= GOOD_QUALITY))[length <= LONGEST_ALLELE])

    def add_sites(self, sites: Records) -> None:
        events, self._cells = np.sort(np.concatenate(self._cells)), []
        firsts = np.flatnonzero(np.diff(events >> 1, prepend=-1))
        cells, calls = events[firsts] >> 1, np.diff(firsts, append=len(events))
        here, kind = sites[cells >> 44], cells >> 42 & 3
        length, bases, is_gain = cells >> 32 & 1023, cells & 0xFFFFFFFF, kind == Kind.INSERTION
        shown = np.zeros(len(cells), SHOWN)
        sizes = length * ~is_gain, length * (kind != Kind.DELETION)
        shown["query"] = query_rows(here["key"], bases * (kind == Kind.SUBSTITUTION), *sizes)
        shown["calls"], shown["good_calls"] = calls, np.add.reduceat(events & 1, firsts)
        shown["depth"] = here["calls"].sum(axis=(1, 2)) + here["deleted"] * (kind > 0)
        is_chosen = self._choose(shown)
        self.found.append(shown[is_chosen])
        insertions = np.column_stack((here["key"], length, bases))[is_gain & is_chosen]
        for key, size, packed in insertions.tolist():
            if size > _EVENT_BASES:
                counts = Counter(self.long_insertions[key, size])
                self.inserted.append(max(sorted(counts), key=counts.__getitem__))
            else:
                self.inserted.append(bytes(packed >> 2 * at & 3 for at in range(size)))
        self.long_insertions.clear()


def find_alleles(
    reads: Pileup, choose: Choice, pool: Pool, ranges: Ranges = EVERYTHING
) -> dict[str, Records]:
    """The SHOWN rows of each sample."""
    found = {sample: [np.empty(0, SHOWN)] for sample in reads.samples or [""]}
    for finder in reads.walk_samples(lambda part: _Finder(part, choose), ranges):
        shown = np.concatenate(finder.found)
        is_gain = shown["query"]["removed"] == 0
        shown["query"]["bases"][is_gain] = list(map(pool.offset_of, finder.inserted))
        found[finder.part.sample].append(shown)
    return {sample: np.concatenate(parts) for sample, parts in found.items()}
