"""The terms in which `_tallies.pxd` counts the calls at a site."""

import numpy as np

from miscall.formats.bases import N
from miscall.pileup.terms import Integers, Records

# In place of a query's base: whichever non-reference base has the most calls; or an indel.
COMMONEST, INDEL = N, N + 1

QUALITY_CAP = 40  # higher qualities tell nothing more, and only some instruments state them
MATE_QUALITY = 10  # a call below this neither confirms nor contradicts its mate
LOWERED_QUALITY = 7  # a recalibration may take good calls that look like damage down to this
LAST_CYCLES = 2  # the next cycle can't correct the last one's phasing, so it is often far worse

# A call's place in its read: near the left end, near the right end, or in the middle.
END_DISTANCES = (3, 6, 10, 15, 21, 30)
MIDDLE = 2 * len(END_DISTANCES)
PRIMER_LENGTH = 35  # the first bases of an amplicon's read may be its primer's

# Its place in its fragment, on the original strand: near the 5' end, near the 3' end, or inside.
# Deamination of old DNA halves with each base or two.
FRAGMENT_DISTANCES = (2, 5, 12)
INSIDE = 2 * len(FRAGMENT_DISTANCES)

MOST_COPIES = 8  # more reads with the same ends are rather an amplicon's, and not one molecule's
WHOLE_MOLECULE = 840  # which every number of copies divides

# How far to believe a call of each quality, in thousandths: 70 at Q2, 333 at Q10, 833 at Q20.
FULL_TRUST = 1000
TRUST = np.rint(FULL_TRUST / (1 + 20 * 10 ** (-np.arange(256) / 10))).astype(np.int64)


def without_mates(tallies: Records, allele: Integers) -> Records:
    """Sums in which each molecule counts once, because one call of each pair is hidden.

    If the coins would hide every call of the allele, they are all turned over.
    """
    site, every_read = np.arange(len(tallies)), np.ascontiguousarray(tallies["every_read"])
    hidden = np.ascontiguousarray(tallies["hidden_mates"])
    hides_all = (hidden["calls"][site, allele] == every_read["calls"][site, allele]).all(axis=1)
    hidden[hides_all] = tallies["kept_mates"][hides_all]
    sums: Records = (every_read.view(np.int64) - hidden.view(np.int64)).view(every_read.dtype)
    return sums


def commonest_allele(tallies: Records) -> Integers:
    calls = tallies["every_read"]["calls"].sum(axis=2)
    calls[np.arange(len(tallies)), tallies["context"][:, 2]] = -1
    allele: Integers = calls.argmax(axis=1)
    return allele
