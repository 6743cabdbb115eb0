import numpy as np
from numpy.typing import NDArray

from miscall.pileup import Part, Walker

CALL: np.dtype[np.void]
WITNESSES: np.dtype[np.void]
ALLELE: np.dtype[np.void]
STRAND_UNIT: int

class Collector(Walker):
    groups: set[int]
    sites_by_depth: NDArray[np.int64]
    excess: NDArray[np.int64]
    exposure: NDArray[np.int64]
    def __init__(
        self,
        part: Part,
        to_phred: bytes,
        levels: NDArray[np.uint8],
        controls: NDArray[np.uint8] | None,
    ) -> None: ...
