import numpy as np
from numpy.typing import NDArray

def format_lines(lane: int, tile: int, xy: NDArray[np.int32], values: NDArray[np.float32]) -> bytes:
    """A line for each cluster of `values` [cycle, channel, cluster]."""
