import numpy as np
from numpy.typing import NDArray

def search_pairs(
    first_text: bytearray,
    first_fields: NDArray[np.int64],
    second_text: bytearray,
    second_fields: NDArray[np.int64],
    overlaps: NDArray[np.void],
) -> None: ...
