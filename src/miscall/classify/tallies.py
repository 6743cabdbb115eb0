"""What the kernels in `_pileup.pyx` take and give. The dtypes mirror its structs."""

import numpy as np
from numpy.typing import NDArray

from miscall.formats.bases import N

Records = NDArray[np.void]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

# A query asks about one allele at one place: genome key × 8 + base.
QUERY_SHIFT = 3
BASE_MASK = 7
COMMONEST = N  # in place of a base: whichever non-reference base has the most calls

QUALITY_CAP = 40  # higher qualities tell nothing more, and only some instruments state them
ASSUMED_QUALITY = 30  # where QUAL is "*"
NO_NEXT_CYCLE = 255
MATE_QUALITY = 10  # a call below this neither confirms nor contradicts its mate

# A call's place in its alignment: near the left end, near the right end, or in the middle.
END_DISTANCES = (3, 6, 10, 15, 21, 30)
MIDDLE = 2 * len(END_DISTANCES)
PRIMER_LENGTH = 35  # the first bases of an amplicon's read may be its primer's

# How far to believe a call of each quality, in thousandths: 70 at Q2, 333 at Q10, 833 at Q20.
FULL_TRUST = 1000
TRUST = np.rint(FULL_TRUST / (1 + 20 * 10 ** (-np.arange(256) / 10))).astype(np.int64)

CALL = np.dtype(
    [
        ("site", "i4"),
        ("molecule", "u4"),  # a hash of the read's name
        ("base", "u1"),
        ("reverse", "u1"),
        ("quality", "u1"),
        ("next_quality", "u1"),  # of the next sequencing cycle
        ("read_quality", "u1"),  # the mean over the read
        ("end_distance", "u1"),  # to the nearer end of the alignment, at most 255
        ("near_right_end", "u1"),
        ("second_mate", "u1"),  # an earlier call at this site is from the same molecule
    ]
)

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
        ("confirmed", "i8", (4,)),  # pairs in which both mates call this base
        ("contradicted", "i8", (4,)),  # pairs in which one does, and the other calls the reference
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
