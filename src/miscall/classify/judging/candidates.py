"""Find the sites with enough non-reference calls to be taken for variants."""

from array import array
from dataclasses import dataclass

import numpy as np

from miscall.classify.judging._tallies import QUERY
from miscall.classify.pileup import Reads
from miscall.pileup import Part, Walker
from miscall.pileup.terms import Integers, Kind, Mask, Records


@dataclass(frozen=True)
class CandidateRule:
    """The defaults are the paper's. Calls are counted by read, so overlapping mates count twice."""

    min_reads: int = 5
    min_fraction: float = 0.1
    min_depth: int = 0

    def accepts(self, calls: Integers, depth: Integers) -> Mask:
        fraction = calls / np.maximum(depth, 1)
        is_enough: Mask = (calls >= self.min_reads) & (fraction >= self.min_fraction)
        return is_enough & (depth >= self.min_depth)


class _CandidateFinder(Walker):
    def __init__(self, part: Part, rule: CandidateRule) -> None:
        super().__init__(part, [Kind.SUBSTITUTION])
        self._rule = rule
        self._cells: list[Integers] = []
        self.alleles = array("q")  # key × 4 + base

    def add_events(self, events: Records) -> None:
        self._cells.append(events["site"] * 4 + events["base"])

    def add_sites(self, sites: Records) -> None:
        cells, self._cells = np.concatenate(self._cells), []
        rows = np.flatnonzero(np.bincount(cells >> 2) >= self._rule.min_reads)
        calls = np.bincount(cells, minlength=4 * len(sites)).reshape(-1, 4)[rows]
        depth = sites["calls"][rows].sum(axis=(1, 2))
        is_wanted = self._rule.accepts(calls, depth[:, None])
        commonest = np.arange(len(rows)), calls.argmax(axis=1)
        is_wanted[commonest] = self._rule.accepts(calls.sum(axis=1), depth)
        row, base = np.nonzero(is_wanted)
        self.alleles.frombytes((sites["key"][rows[row]] * 4 + base).tobytes())


def find_candidates(reads: Reads, rule: CandidateRule) -> Records:
    """Sorted queries: each site's commonest other base, and any that meets the rule alone."""
    finders = reads.walk_samples(lambda part: _CandidateFinder(part, rule))
    alleles = np.concatenate([np.frombuffer(finder.alleles, np.int64) for finder in finders])
    return base_queries(*np.divmod(alleles, 4))


def base_queries(keys: Integers, bases: Integers | int) -> Records:
    queries = np.zeros(len(keys), QUERY)
    queries["key"], queries["base"] = keys, bases
    return queries
