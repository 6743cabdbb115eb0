import numpy as np
from numpy.typing import NDArray

def sum_by_cell(
    part: NDArray[np.float32],
    other: NDArray[np.float32],
    wrong: NDArray[np.uint8],
    rows: NDArray[np.int32],
    cells: NDArray[np.int32],
    size: int,
) -> NDArray[np.float64]: ...
def scale(
    part: NDArray[np.float32],
    factors: NDArray[np.float32],
    rows: NDArray[np.int32],
    cells: NDArray[np.int32],
) -> None: ...
