import numpy as np
from numpy.typing import NDArray

class Counter:
    listed: int
    def __init__(
        self,
        by_cycle: NDArray[np.int64],
        by_context: NDArray[np.int64],
        disagreements: NDArray[np.void],
        min_quality: int,
    ) -> None: ...
    def tile_sums(self, verdict: int, kind: int) -> dict[int, int]: ...
    def count(
        self,
        first_text: bytearray,
        first_fields: NDArray[np.int64],
        second_text: bytearray,
        second_fields: NDArray[np.int64],
        overlaps: NDArray[np.void],
        row: int,
    ) -> int: ...

def count_poor_calls(
    first_text: bytearray,
    first_fields: NDArray[np.int64],
    second_text: bytearray,
    second_fields: NDArray[np.int64],
    overlaps: NDArray[np.void],
    sums: NDArray[np.float64],
) -> None: ...
