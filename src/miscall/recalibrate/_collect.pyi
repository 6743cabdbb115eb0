import numpy as np
from numpy.typing import NDArray

from miscall.pileup import Part, Walker

CALL: np.dtype[np.void]
WITNESSES: np.dtype[np.void]

class Collector(Walker):
    groups: set[int]
    def __init__(
        self,
        part: Part,
        to_phred: bytes,
        levels: NDArray[np.uint8],
        controls: NDArray[np.uint8] | None,
    ) -> None: ...
