"""Find the alleles with enough reads to be taken for variants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from miscall.alignments.regions import CONTIG_SHIFT, POSITION_MASK
from miscall.classify.pileup import Reads
from miscall.classify.sites import Sites
from miscall.formats.caller_tables import FROM_REFERENCE
from miscall.formats.site_lists import Site
from miscall.molecules.discovery import find_alleles
from miscall.molecules.queries import Pool, Queries
from miscall.pileup.terms import Integers, Mask, Records


@dataclass(frozen=True)
class CandidateRule:
    """The defaults are the paper's. Calls are counted by read, so overlapping mates count twice."""

    min_reads: int = 5
    min_fraction: float = 0.1
    with_indels: bool = True

    def __call__(self, shown: Records) -> Mask:
        """An allele that meets it alone, or the commonest base where all wrong bases do."""
        query, calls = shown["query"], shown["calls"].astype(np.int64)
        is_base = query["removed"] == query["added"]
        firsts = np.flatnonzero(np.diff(query["key"], prepend=-1))
        site = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(calls)))
        rank = (4 * calls + 3 - query["bases"]) * is_base
        is_commonest = is_base & (rank == np.maximum.reduceat(rank, firsts)[site])
        counted = np.where(is_commonest, np.add.reduceat(calls * is_base, firsts)[site], calls)
        return np.asarray(self._accepts(counted, shown["depth"]) & (is_base | self.with_indels))

    def _accepts(self, calls: Integers, depth: Integers) -> Mask:
        return (calls >= self.min_reads) & (calls / np.maximum(depth, 1) >= self.min_fraction)


def find_candidates(inputs: Sequence[Reads], rule: CandidateRule) -> Sites:
    """Those of any library but the normal. A site's substitutions share one row."""
    pool, contigs = Pool(), inputs[0].reader.header.contigs
    found = [
        shown["query"]
        for reads in inputs
        if not reads.is_normal
        for shown in find_alleles(reads, rule, pool).values()
    ]
    rows = np.concatenate(found)
    # In a VCF, an indel stands at the base before it.
    is_indel = rows["removed"] != rows["added"]
    rows["key"] -= is_indel
    queries = Queries.sorted_from(rows[(rows["key"] & POSITION_MASK) < POSITION_MASK], pool)[0]

    def read() -> Iterator[Site]:
        for key, group in groupby(enumerate(queries.rows), lambda pair: int(pair[1]["key"])):
            place = contigs[key >> CONTIG_SHIFT], key & POSITION_MASK
            alleles = [(int(row["removed"]), queries.added_bases(index)) for index, row in group]
            if alts := [added for removed, added in alleles if removed == len(added)]:
                yield Site(*place, "", alts)
            for removed, added in sorted(alleles):
                if removed != len(added):
                    yield Site(*place, FROM_REFERENCE * (1 + removed), [FROM_REFERENCE + added])

    return Sites("the candidates", "candidates", read)
