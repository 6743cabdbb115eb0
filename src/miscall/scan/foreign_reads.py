"""Find stretches with reads from another copy or species, by the model's odds of `mismapping`."""

import math
from collections.abc import Iterator

import numpy as np

from miscall.alignments.regions import CONTIG_SHIFT, POSITION_MASK
from miscall.diagnosis.library import Stretch
from miscall.pileup.terms import Records
from miscall.scan._alleles import SHOWN
from miscall.scan.counts import EMPTY_BLOCK, TABLE_CYCLES, Block, keys_of
from miscall.scan.detect import Scan

_LINKED = np.dtype([("key", "i8"), ("showing", "i4"), ("depth", "i4"), ("linked", "f4")])
_PIECE = 20_000  # alleles and base calls, to look at together
_BIN_SHIFT = 8  # as the classifier's profile measures a sample's divergence
_CLUSTER = 8  # bases; alleles this close may be one change
_LEAST_ALLELES = 4  # in a stretch; one event can change a few bases
_SHOTGUN_CYCLES = 10  # an allele of an amplicon is read in fewer


def foreign_stretches(scan: Scan, molecule_calls: int) -> list[Stretch]:
    """Each read along a stretch adds its evidence, where the classifier has only one site's."""
    rows = np.concatenate(list(_in_pieces(scan)))
    if len(rows) < _LEAST_ALLELES:
        return []
    from miscall.model.amounts import SHARES
    from miscall.model.causes import mismapping
    from miscall.model.verdict import REAL_POSTERIOR

    keys, by_cycle = rows["key"], scan.background.reads.calls_by_cycle[0].sum(axis=0)
    length = by_cycle.sum() / by_cycle.max()
    odds = mismapping.odds_by_sequence(rows["linked"], _divergence(rows, molecule_calls), length)
    odds *= np.interp(rows["showing"] / rows["depth"], SHARES, mismapping.BY_FRACTION)
    # A read's evidence is shared among its alleles.
    logs = np.log(odds / mismapping.USUAL_ODDS) / (rows["linked"] + 1)
    firsts = np.flatnonzero(np.diff(keys, prepend=-math.inf) > length)
    sizes, stretches = np.diff(firsts, append=len(keys)), []
    least = math.log(REAL_POSTERIOR / (1 - REAL_POSTERIOR) / mismapping.USUAL_ODDS)
    is_foreign = (np.add.reduceat(logs, firsts) >= least) & (sizes >= _LEAST_ALLELES)
    for first, size in zip(firsts[is_foreign], sizes[is_foreign].tolist(), strict=True):
        own = rows[first : first + size]
        start, last = own["key"][[0, -1]].tolist()
        place = (
            scan.contigs[start >> CONTIG_SHIFT],
            start & POSITION_MASK,
            (last & POSITION_MASK) + 1,
        )
        stretches.append(Stretch(*place, size, int(own["showing"].sum()), int(own["depth"].sum())))
    return stretches


def _in_pieces(scan: Scan) -> Iterator[Records]:
    """`_linked` of all alleles. The pieces overlap by more than a read, so no cut shows."""
    held, carried, done = Block(np.empty(0, SHOWN), EMPTY_BLOCK.calls), 0, 0
    for block in scan.shown_alleles():
        held += block
        if len(held.sites) + len(held.calls) > _PIECE + 2 * carried:
            rows, keys = _linked(held), keys_of(held.sites)
            start, done = done, keys[-1] - TABLE_CYCLES
            yield rows[(rows["key"] >= start) & (rows["key"] < done)]
            _, held = held.split(int(np.searchsorted(keys, done - TABLE_CYCLES)))
            carried = len(held.sites) + len(held.calls)
    rows = _linked(held)
    yield rows[rows["key"] >= done]


def _linked(block: Block) -> Records:
    """The alleles whose reads have others too.

    A read is known by where it starts, its direction, its number in the pair and its tile. That
    can't tell an amplicon's reads apart, so their alleles are left out.
    """
    rows, calls = block.sites[block.sites["listed"] > 0], block.calls
    keys = keys_of(rows)
    allele, cycles = np.repeat(np.arange(len(rows)), rows["listed"]), calls["cycle"].astype(int)
    starts = keys[allele] + np.where(calls["reverse"], cycles, -cycles)
    starts = (2 * starts + calls["reverse"]) * 2 + calls["second_read"]
    order = np.lexsort((calls["tile"], starts))
    is_first = (np.diff(starts[order], prepend=-1) != 0) | (
        np.diff(calls["tile"][order], prepend=-1) != 0
    )
    is_apart = is_first | (np.diff(keys[allele][order], prepend=0) > _CLUSTER)
    read = np.cumsum(is_first) - 1
    others = np.bincount(read, is_apart)[read] - 1
    linked = np.bincount(allele[order], others) / rows["listed"]
    cells = np.sort(allele << 16 | cycles)
    distinct = np.bincount(allele, np.diff(cells, prepend=-1) > 0)
    is_stacked = distinct < np.minimum(rows["listed"] / 2, _SHOTGUN_CYCLES)
    measured = np.rec.fromarrays((keys, rows["molecules"], rows["depth"], linked), _LINKED)
    return np.asarray(measured[(linked >= 1) & ~is_stacked])


def _divergence(rows: Records, calls: int) -> float:
    """Linked alleles for each base, around the median base call."""
    _, place, alleles = np.unique(
        rows["key"] >> _BIN_SHIFT, return_inverse=True, return_counts=True
    )
    weights = np.bincount(place, rows["depth"]) / alleles * (1 << _BIN_SHIFT)
    order = np.argsort(-alleles)
    densest = np.searchsorted(np.cumsum(weights[order]), calls / 2)
    return float(np.append(alleles[order], 0)[densest] / (1 << _BIN_SHIFT))
