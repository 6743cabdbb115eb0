import numpy as np
from numpy.typing import NDArray

class FirstReads:
    qualities: NDArray[np.int64]
    aligned: list[tuple[int, list[tuple[int, NDArray[np.uint8]]]]]
    def __init__(self, chunk: bytearray) -> None: ...
