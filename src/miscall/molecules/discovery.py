"""Find the alleles that the reads' alignments show."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from miscall.alignments.regions import EVERYTHING, Ranges
from miscall.molecules._gatherer import QUERY
from miscall.molecules._survey import InsertionKeeper
from miscall.molecules.piles import Reads
from miscall.molecules.queries import Pool, query_rows
from miscall.molecules.terms import LONGEST_ALLELE
from miscall.pileup import Part
from miscall.pileup.terms import GOOD_QUALITY, Floats, Integers, Kind, Records

_EVENT_BASES = 16  # an event holds so many of an insertion's


class Shown(NamedTuple):
    """Alleles in order of position. Reads are counted, so overlapping mates count twice."""

    keys: Integers
    is_indel: np.ndarray
    calls: Integers
    good_calls: Floats
    depth: Integers


Choice = Callable[[Shown], np.ndarray]  # a number for each allele; those with 0 are left out


class _Finder(InsertionKeeper):
    def __init__(self, part: Part, choose: Choice) -> None:
        super().__init__(part, [Kind.SUBSTITUTION, Kind.INSERTION, Kind.DELETION])
        self._choose = choose
        self._cells: list[Integers] = []
        self.found: list[tuple[Records, np.ndarray]] = []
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
        good = np.add.reduceat(events & 1, firsts) if len(firsts) else calls
        here, kind = sites[cells >> 44], cells >> 42 & 3
        depth = here["calls"].sum(axis=(1, 2)) + here["deleted"].sum(axis=1) * (kind > 0)
        chosen = self._choose(Shown(here["key"], kind > 0, calls, good.astype(float), depth))
        keys, cells, kind = (column[chosen > 0] for column in (here["key"], cells, kind))
        length, bases, is_gain = cells >> 32 & 1023, cells & 0xFFFFFFFF, kind == Kind.INSERTION
        rows = query_rows(keys, bases * (kind == 0), length * ~is_gain, length * (kind < 2))
        self.found.append((rows, chosen[chosen > 0]))
        for key, size, packed in np.column_stack((keys, length, bases))[is_gain].tolist():
            if size > _EVENT_BASES:
                counts = Counter(self.long_insertions[key, size])
                self.inserted.append(max(sorted(counts), key=counts.__getitem__))
            else:
                self.inserted.append(bytes(packed >> 2 * at & 3 for at in range(size)))
        self.long_insertions.clear()


def find_alleles(
    reads: Reads, choose: Choice, pool: Pool, ranges: Ranges = EVERYTHING
) -> dict[str, tuple[Records, Floats]]:
    """For each sample, QUERY rows and the numbers that `choose` gave them."""
    found = {sample: [(np.empty(0, QUERY), np.empty(0))] for sample in reads.samples or [""]}
    for finder in reads.walk_samples(lambda part: _Finder(part, choose), ranges):
        offsets = map(pool.offset_of, finder.inserted)
        for rows, numbers in finder.found:
            is_gain = rows["removed"] == 0
            rows["bases"][is_gain] = np.fromiter(offsets, int, is_gain.sum())
            found[finder.part.sample].append((rows, numbers))
    return {
        sample: (np.concatenate([rows for rows, _ in parts]), np.hstack([n for _, n in parts]))
        for sample, parts in found.items()
    }
