import numpy as np
from numpy.typing import NDArray

from miscall.pileup.terms import Floats, Integers, Mask

def log_likelihoods(
    rows: Integers,
    weights: NDArray[np.float32],
    slopes: Floats,
    lacking: Floats,
    reach: Floats,
    grid: Floats,
    wanted: Mask,
) -> Floats: ...
