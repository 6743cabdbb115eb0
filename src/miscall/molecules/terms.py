"""The names of `rows.pxd`, for Python."""

from enum import IntFlag

OVERHANG = 160
COMMONEST = 4  # in place of a query's base: whichever other base most reads show
FAR = 9999
FOLDED_END = 40  # bases; molecules fold back no further
LONGEST_ALLELE = 1000  # no short read shows more of an indel than one of its ends

Mark = IntFlag(
    "Mark", "CLIPPED HAIRPIN FITS_GAP FITS_CLIP PAST_MATE PRIMED STRAY_MATE RIVAL OTHER_ALLELE"
)
