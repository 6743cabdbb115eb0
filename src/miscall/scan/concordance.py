"""The paper's replicate test: do two runs err at the same sites more often than by chance?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.regions import NOTHING, Ranges
from miscall.scan import contexts
from miscall.scan._site_tests import SiteTests
from miscall.scan.counts import Block, BlockCursor, keys_of
from miscall.scan.detect import Scan, without
from miscall.scan.samples import SampleCounts, require_same_genome
from miscall.stats.multiple_testing import expected_overlap


@dataclass(frozen=True)
class Overlap:
    tested_in_both: int
    significant_in_first: int
    significant_in_second: int
    shared: int
    expected: float


@dataclass(frozen=True)
class Concordance:
    overall: Overlap
    motif: str | None
    within_motif: Overlap | None


def compare(
    first: tuple[SampleCounts, Scan],
    second: tuple[SampleCounts, Scan],
    motif: str | None,
    excluded: Ranges = NOTHING,
) -> Concordance:
    """A site is within `motif`, three bases that end at it, if either direction reads it so."""
    require_same_genome(first[0].shards[0], second[0].shards[0])
    hits = [_significant_keys(scan) for _, scan in (first, second)]
    has_motif = (np.array(contexts.NAMES)[contexts.AS_READ] == motif).any(axis=1)
    sums = np.zeros((2, 4), np.int64)
    others = BlockCursor(_tested(*second, excluded))
    for block in _tested(*first, excluded):
        keys = keys_of(block.sites)
        for other in others.before(int(keys[-1]) + 1):
            other_keys = keys_of(other.sites)
            in_both = _among(other_keys, keys)
            in_first, in_second = (_among(other_keys[in_both], found) for found in hits)
            flags = np.array([np.ones_like(in_first), in_first, in_second, in_first & in_second])
            within = has_motif[other.sites["context"][in_both]]
            sums += [flags.sum(axis=1), flags[:, within].sum(axis=1)]
    overall, within_motif = (
        Overlap(tested, one, two, shared, expected_overlap(tested, one, two))
        for tested, one, two, shared in sums.tolist()
    )
    return Concordance(overall, motif, within_motif if motif else None)


def _tested(counts: SampleCounts, scan: Scan, excluded: Ranges) -> Iterator[Block]:
    tests = SiteTests(scan.settings)
    for block in counts.blocks():
        block = without(block, excluded)
        if (tested := tests.describe(block)[0]).any():
            yield block.select(tested)


def _significant_keys(scan: Scan) -> NDArray[np.int64]:
    return np.concatenate([NOTHING.ravel(), *(keys_of(b.sites) for b in scan.significant())])


def _among(keys: NDArray[np.int64], sorted_keys: NDArray[np.int64]) -> NDArray[np.bool_]:
    return np.searchsorted(sorted_keys, keys) < np.searchsorted(sorted_keys, keys, side="right")
