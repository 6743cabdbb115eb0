"""Count each sample of a cohort at the alleles that other samples show."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from miscall.model.panel import allele_ids, keys_of_alleles
from miscall.pileup.terms import Integers, Records
from miscall.scan._alleles import SHOWN, shown_alleles
from miscall.scan.counts import EMPTY_BLOCK, Block, keys_of
from miscall.scan.samples import SampleCounts


class Counted(NamedTuple):
    """Molecules, for each of some alleles."""

    showing: Integers
    plain: Integers  # those without any substitution; exact where the allele is one and is shown
    depth: Integers


def ids_of(rows: Records) -> Integers:
    return allele_ids(keys_of(rows), rows["base"], rows["length"])


def joined(blocks: Iterator[Block]) -> Records:
    return np.concatenate([np.empty(0, SHOWN), *(block.sites for block in blocks)])


def places(wanted: Integers, among: Integers) -> tuple[Integers, Integers]:
    """The indexes of those of `wanted` that occur in a sorted array, and their indexes there."""
    rows = np.searchsorted(among, wanted)
    found = np.flatnonzero(rows < np.searchsorted(among, wanted, side="right"))
    return found, rows[found]


def sites_at(sample: SampleCounts, keys: Integers) -> Block:
    """Those that reads cover. The keys are sorted."""
    parts = [EMPTY_BLOCK]
    for block in sample.blocks() if len(keys) else ():
        own, is_wanted = keys_of(block.sites), np.zeros(len(block.sites), bool)
        nearby = keys[slice(*np.searchsorted(keys, [own[0], own[-1] + 1]))]
        is_wanted[places(nearby, own)[1]] = True
        parts.append(block.select(is_wanted))
    return Block(*map(np.concatenate, zip(*((p.sites, p.calls) for p in parts), strict=True)))


def count_alleles(block: Block, ids: Integers) -> Counted:
    """The ids are sorted."""
    counts, sites = np.zeros((3, len(ids)), np.int64), block.sites
    at, rows = places(keys_of_alleles(ids), keys_of(sites))
    counts[1:, at] = (sites["calls"].sum(axis=1) - sites["pairs"])[rows]
    shown = shown_alleles(block, 1).sites
    rows, at = places(ids_of(shown), ids)
    counts[:, at] = [shown[column][rows] for column in ("molecules", "plain", "depth")]
    return Counted(*counts)
