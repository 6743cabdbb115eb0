import numpy as np
from numpy.typing import NDArray

def parse_lines(text: bytes, table: NDArray[np.float64]) -> bool:
    """Fill a row from each line, with NaN for what is no number; false if a line doesn't fit."""

def format_lines(lane: int, tile: int, xy: NDArray[np.int32], values: NDArray[np.float32]) -> bytes:
    """A line for each cluster of `values` [cycle, channel, cluster]."""
