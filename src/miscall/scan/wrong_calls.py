"""What a site's wrong calls have in common: their quality and their cycles."""

import numpy as np
from numpy.typing import NDArray

from miscall.pileup.terms import NO_QUALITY
from miscall.scan.counts import Block

CYCLE_SPAN = 3  # "the same few cycles" ...
SAME_CYCLES_SHARE = 0.8  # ... hold this share of the wrong calls
_CYCLE_BITS = 17  # room for a 16-bit cycle plus the span


def mean_quality(block: Block) -> NDArray[np.float64]:
    """For each site; NaN where the reads have no qualities."""
    owner, known = _owners(block), block.calls["quality"] != NO_QUALITY
    total = np.bincount(owner, block.calls["quality"] * known, len(block.sites))
    with np.errstate(invalid="ignore"):
        return np.divide(total, np.bincount(owner, known, len(block.sites)))


def commonest_cycles(block: Block) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """For each site, its wrong calls' commonest cycle, and whether they share a few cycles."""
    keys = np.sort(_owners(block) << _CYCLE_BITS | block.calls["cycle"])
    listed = block.sites["listed"]
    starts = np.cumsum(listed) - listed
    first = np.searchsorted(keys, keys)
    in_span = np.maximum.reduceat(np.searchsorted(keys, keys + CYCLE_SPAN) - first, starts)
    # With the count in the high bits, the maximum picks the commonest cycle.
    mask = (1 << _CYCLE_BITS) - 1
    counted = (np.searchsorted(keys, keys + 1) - first) << _CYCLE_BITS | keys & mask
    return np.maximum.reduceat(counted, starts) & mask, in_span >= SAME_CYCLES_SHARE * listed


def mostly_outside(block: Block, first: int, last: int) -> NDArray[np.bool_]:
    """For each site, whether its wrong calls come from before one cycle or after another."""
    outside = (block.calls["cycle"] < first) | (block.calls["cycle"] > max(last, 0))
    counts = np.bincount(_owners(block), outside, len(block.sites))
    return np.asarray(counts >= SAME_CYCLES_SHARE * block.sites["listed"])


def _owners(block: Block) -> NDArray[np.int64]:
    return np.repeat(np.arange(len(block.sites)), block.sites["listed"])
