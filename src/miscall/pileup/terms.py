"""What the three BAM tools must agree on. `rows.pxd` has the same numbers for the kernels."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

Kind = IntEnum("Kind", "SUBSTITUTION INSERTION DELETION RUN CALL", start=0)
NO_MATE = 7  # in place of the mate's base
SAME_GAP, NO_GAP = 5, 6  # the same, where the event is an indel

GOOD_QUALITY = 20  # callers commonly ignore what is below it
CONFIDENT_QUALITY = 30  # from here on, fewer errors are the instrument's than the library's
# A read whose QUAL is "*" counts as evidence, as in samtools. Its calls pass any --min-baseq, and
# are neither poor nor part of any figure about qualities.
NO_QUALITY = 255
