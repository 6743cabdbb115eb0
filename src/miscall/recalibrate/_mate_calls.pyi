import numpy as np
from numpy.typing import NDArray

class MateCalls:
    pairs: int
    def __init__(self, levels: NDArray[np.uint8], seed: int) -> None: ...
    def sample(
        self,
        first_text: bytearray,
        first_fields: NDArray[np.int64],
        second_text: bytearray,
        second_fields: NDArray[np.int64],
        overlaps: NDArray[np.void],
    ) -> bytearray: ...
