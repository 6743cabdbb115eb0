"""The errors that have no name: misread bases, and the library's plain noise, as from PCR."""

import numpy as np

from miscall.model.rates import Rate, classes
from miscall.model.repeats import repeat_class, slip_rate
from miscall.model.traits import Traits
from miscall.molecules.piles import Piles
from miscall.molecules.terms import Mark
from miscall.pileup.terms import Floats, Integers

STATED = np.minimum(10 ** (-np.arange(256) / 10), 0.75)  # the chance of an error, by quality
_CHANGES = np.arange(16)
IS_TRANSITION = _CHANGES >> 2 ^ _CHANGES & 3 == 2
# Of the molecules, for one wrong base. Public runs have 1 to 4 good mismatches in 10,000 in all.
_TRANSITION, _TRANSVERSION, _INDEL = 8e-5, 2e-5, 3e-6
_MISREAD_SLIPS = 0.1  # of the library's rate: the instrument slips too


def misreads(piles: Piles) -> Rate:
    """The chance that each forward, and then each reverse, reading shows the allele wrongly."""
    quality, is_indel = piles["quality"].ravel(), np.tile(piles.each(piles.is_indel), 2)
    gaps = np.tile(piles.each(_INDEL + _MISREAD_SLIPS * slip_rate(piles.alleles)), 2)
    changes = (_with_indels(piles, change) for change in (piles.changes, 15 - piles.changes))
    return Rate(
        np.where(is_indel, gaps, (STATED / 3).take(quality)) * (piles["calls"].ravel() != 0),
        {
            "quality": classes((5, 10, 15, 20, 25, 30, 35), quality),
            "change": (np.hstack([piles.each(change) for change in changes]), 16),
            "before": (np.hstack([piles.each(base) for base in piles.neighbours(-1)]), 4),
            "nearby": classes((15, 28), piles["nearby"].ravel()),
            "misreads": classes((1, 4), np.tile(piles["misreads"], 2)),
        },
        (
            *("quality", "change", "quality by change", "change by before"),
            *("quality by nearby", "quality by misreads"),
        ),
        most=0.3,
    )


def plain_noise(piles: Piles, traits: Traits) -> Rate:
    """It is alike on both strands, unless the library has only one."""
    is_flipped = piles.each(piles.changes >= 8)
    if traits.is_stranded:
        is_flipped = piles["strand"] == 1
    usual: Floats = np.where(IS_TRANSITION[piles.changes], _TRANSITION, _TRANSVERSION)
    usual[piles.is_indel] = _INDEL

    def either(top: Integers, bottom: Integers) -> Integers:
        return np.where(is_flipped, piles.each(bottom), piles.each(top))

    changes = (_with_indels(piles, change) for change in (piles.changes, 15 - piles.changes))
    return Rate(
        piles.each(usual),
        {
            "indel": (piles.each(_indel_kinds(piles)), 4),
            "change": (either(*changes), 16),
            "before": (either(*piles.neighbours(-1)), 4),
            "after": (either(*piles.neighbours(1)), 4),
            "mismatches": classes((1, 2), piles["mismatches"]),
            "clip": (piles.has(Mark.CLIPPED), 2),
        },
        (
            *("indel", "change", "change by before", "change by after"),
            *("indel by mismatches", "indel by clip"),
        ),
        most=0.05,
    )


def _indel_kinds(piles: Piles) -> Integers:
    """0 for a substitution; then a lost base, a gained one, and any longer indel."""
    length = piles.alleles["length"]
    return np.select([length == 0, length == -1, length == 1], range(3), 3).astype(np.uint8)


def _with_indels(piles: Piles, changes: Integers) -> Integers:
    """They take the places of the four changes that change nothing, by their repeat."""
    return np.where(piles.is_indel, 5 * repeat_class(piles.alleles), changes).astype(np.uint8)
