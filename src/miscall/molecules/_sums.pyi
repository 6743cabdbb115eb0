from typing import Any

import numpy as np
from numpy.typing import NDArray

from miscall.pileup.terms import Floats, Integers

def totals(rows: Integers, weights: NDArray[np.float32], values: NDArray[Any]) -> Floats: ...
