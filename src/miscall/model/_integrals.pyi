import numpy as np
from numpy.typing import NDArray

from miscall.pileup.terms import Floats, Integers

def log_likelihoods(
    firsts: Integers,
    weights: Floats,
    slopes: Floats,
    lacking: Floats,
    reach: Floats,
    grid: Floats,
    wanted: NDArray[np.uint8],
) -> Floats: ...
