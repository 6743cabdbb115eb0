"""Tandem repeats, in which polymerases slip and genomes vary."""

import numpy as np
from numpy.typing import NDArray

from miscall.formats.bases import N
from miscall.pileup.terms import Floats, Integers, Mask, Records

UNITS = 4  # longer ones slip too seldom to be measured
SHORTEST = np.array([0, 4, 6, 9, 12])  # bases, by unit; a shorter repeat is like any other sequence
_MOST_SLIPPAGE = 0.15  # of a repeat's molecules
_SLIPPERY, _GROWTH = 11, 1.5  # bases from which a repeat can reach that; the factor for each fewer
_HALFWAY_COPIES = np.array([0, 16, 16, 15, 14])  # by unit, without PCR


def is_in_repeat(alleles: Records) -> Mask:
    unit = alleles["unit"]
    is_long: Mask = alleles["repeat"] >= SHORTEST[unit.clip(0, UNITS)]
    return (unit >= 1) & (unit <= UNITS) & is_long


def instability(alleles: Records) -> Floats:
    """It doubles with each copy of the unit, and is 1 where slippage has reached half its most."""
    unit = alleles["unit"].clip(1, UNITS)
    copies = (alleles["repeat"] / unit).clip(max=30)
    return np.where(is_in_repeat(alleles), 2.0 ** (copies - _HALFWAY_COPIES[unit]), 0)


def slip_rate(alleles: Records) -> Floats:
    """The share of a good library's molecules that slip in each allele's repeat."""
    odds = instability(alleles)
    return _MOST_SLIPPAGE * odds / (1 + odds)


def most_slippage(alleles: Records) -> Floats:
    """In the worst library. Beyond it, even indels that every repeat has are the sample's own."""
    shortfall = (_SLIPPERY - alleles["repeat"].astype(float)).clip(0)
    return np.asarray(_MOST_SLIPPAGE / _GROWTH**shortfall * is_in_repeat(alleles))


def repeat_class(alleles: Records) -> Integers:
    """0 outside repeats, and 1 to 3 in ever less stable ones."""
    return np.searchsorted([0, 0.003, 0.1], instability(alleles))


def find_repeats(bases: NDArray[np.uint8]) -> tuple[Integers, Integers, Integers]:
    """The first offset, the unit and the length of each."""
    found, shorter = [], np.empty(0, np.int64)
    for unit in range(1, UNITS + 1):
        goes_on = (bases[unit:] == bases[:-unit]) & (bases[unit:] < N)
        edges = np.flatnonzero(np.diff(goes_on, prepend=False, append=False))
        starts, lengths = edges[::2], edges[1::2] - edges[::2] + unit
        starts, lengths = starts[lengths >= SHORTEST[unit]], lengths[lengths >= SHORTEST[unit]]
        spans = (starts << 24) + lengths  # AAAAAA also repeats AA
        is_new = ~np.isin(spans, shorter)
        shorter = np.r_[shorter, spans]
        found.append(np.array([starts, np.full(len(starts), unit), lengths])[:, is_new])
    offsets, units, lengths = np.hstack(found)
    return offsets, units, lengths
