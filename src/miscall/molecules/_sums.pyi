from typing import Any

import numpy as np
from numpy.typing import NDArray

from miscall.pileup.terms import Floats, Integers, Mask

def totals(rows: Integers, weights: NDArray[np.float32], values: NDArray[Any]) -> Floats: ...
def moments(
    rows: Integers,
    weights: NDArray[np.float32],
    values: NDArray[Any],
    wanted: Mask,
) -> Floats: ...
