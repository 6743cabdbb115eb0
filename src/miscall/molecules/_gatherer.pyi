from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from miscall.pileup import Part
from miscall.pileup._walker import Walker
from miscall.pileup.terms import Records

QUERY: np.dtype[np.void]
ALLELE: np.dtype[np.void]
MOLECULE: np.dtype[np.void]

class Gatherer(Walker):
    spanning: list[int]
    def __init__(
        self,
        part: Part,
        queries: Records,
        pool: NDArray[np.uint8],
        most: int,
        consume: Callable[[Records, Records], object],
        batch: int,
        may_estimate: bool,
    ) -> None: ...
