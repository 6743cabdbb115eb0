import numpy as np
from numpy.typing import NDArray

def index_seeds(
    genome: NDArray[np.uint8], length: int, starts: NDArray[np.int32], places: NDArray[np.int32]
) -> None:
    """Fill a seed index: `places[starts[seed]:starts[seed + 1]]`. `starts` must hold zeros."""

def place(
    reads: NDArray[np.uint8],
    genome: NDArray[np.uint8],
    length: int,
    starts: NDArray[np.int32],
    places: NDArray[np.int32],
    most: int,
    found: NDArray[np.int32],
) -> None:
    """Fill `found[read]` with its best place (or -1), its mismatches, and whether another ties."""
