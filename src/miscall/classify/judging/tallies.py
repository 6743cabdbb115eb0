"""Sums over the calls at a site. The dtypes mirror the structs of `_sums.pyx`."""

import numpy as np

from miscall.formats.bases import N
from miscall.pileup.terms import Integers, Records

# A query asks about one allele at one place: genome key × 8 + base.
QUERY_SHIFT = 3
BASE_MASK = 7
COMMONEST = N  # in place of a base: whichever non-reference base has the most calls

QUALITY_CAP = 40  # higher qualities tell nothing more, and only some instruments state them
MATE_QUALITY = 10  # a call below this neither confirms nor contradicts its mate

# A call's place in its alignment: near the left end, near the right end, or in the middle.
END_DISTANCES = (3, 6, 10, 15, 21, 30)
MIDDLE = 2 * len(END_DISTANCES)
PRIMER_LENGTH = 35  # the first bases of an amplicon's read may be its primer's

# How far to believe a call of each quality, in thousandths: 70 at Q2, 333 at Q10, 833 at Q20.
FULL_TRUST = 1000
TRUST = np.rint(FULL_TRUST / (1 + 20 * 10 ** (-np.arange(256) / 10))).astype(np.int64)

# Sums over calls, by base and then by direction (forward, reverse) or by place.
SUMS = np.dtype(
    [
        ("calls", "i8", (4, 2)),
        ("quality", "i8", (4, 2)),
        ("trust", "i8", (4, 2)),
        ("places", "i8", (4, MIDDLE + 1)),
        ("early", "i8", (2,)),  # by direction: calls within PRIMER_LENGTH of the read's start
        ("read_quality", "i8"),
        ("steps", "i8", (2, 3)),  # by direction: powers 0 to 2 of quality minus next quality
    ]
)

TALLY = np.dtype(
    [
        ("query", "i8"),  # its index
        ("context", "i8", (5,)),  # the reference from -2 to +2
        ("pairs", "i8", (4, 4)),  # overlapping mates, by forward and reverse call
        ("witnessed", "i8", (4, 4)),  # calls by their base and that of a mate of MATE_QUALITY
        ("confirmed", "i8", (4,)),  # pairs in which both mates call this base, and as well
        ("every_read", SUMS),
        ("mates", SUMS, (2,)),  # a coin puts one call of each pair in each half
    ]
)


def without_mates(tallies: Records, half: Integers | int) -> Records:
    """Sums in which each molecule counts once, because one half of the mates is hidden."""
    hidden = tallies["mates"][np.arange(len(tallies)), half]
    every_read = np.ascontiguousarray(tallies["every_read"])
    sums: Records = (every_read.view(np.int64) - hidden.view(np.int64)).view(SUMS)
    return sums


def commonest_allele(sums: Records, reference: Integers) -> Integers:
    calls = sums["calls"].sum(axis=2)
    calls[np.arange(len(sums)), reference] = -1
    allele: Integers = calls.argmax(axis=1)
    return allele
