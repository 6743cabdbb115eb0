"""A site's context as a read sees it: the reference at -2, -1 and 0 in the read's direction."""

import itertools

import numpy as np

from miscall.formats.bases import BASES, COMPLEMENT
from miscall.scan.counts import CONTEXTS

NAMES = ["".join(letters) for letters in itertools.product(BASES + "N", repeat=3)]
WITHOUT_N = np.array(["N" not in name for name in NAMES])

_DIGITS = np.array(np.unravel_index(np.arange(CONTEXTS), (5,) * 5))
# An index into NAMES, by a site's five-base context and the reads' direction.
AS_READ = np.column_stack(
    [np.ravel_multi_index(tuple(d), (5, 5, 5)) for d in (_DIGITS[:3], COMPLEMENT[_DIGITS[:1:-1]])]
)
# The same for the site with a base on either side, on the reference's strand and on the other.
CENTRED = np.column_stack(
    [np.ravel_multi_index(tuple(d), (5, 5, 5)) for d in (_DIGITS[1:4], COMPLEMENT[_DIGITS[3:0:-1]])]
)


def error_name(context: int, reverse: int, base: int) -> str:
    """As in "GGT>G"."""
    return f"{NAMES[AS_READ[context, reverse]]}>{BASES[3 - base if reverse else base]}"
