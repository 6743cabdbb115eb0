import numpy as np
from numpy.typing import NDArray

def decode(
    signal: NDArray[np.float32],
    blocks: NDArray[np.float32],
    diagonal: NDArray[np.float32],
    weight: NDArray[np.float32],
    offset_variance: NDArray[np.float32],
    floor: float,
    growth: float,
    mixed_excess: float,
    second_variance: float,
    bases: NDArray[np.uint8],
    margins: NDArray[np.float32],
    fits: NDArray[np.float32],
    residuals: NDArray[np.float32] | None = None,
) -> None:
    """Decode `signal` [cycle, channel, cluster] into the last four arrays, a row for each cluster.

    `blocks` stacks the five [cycle, 4, 4] tables of the Noise struct. A row of `fits` is the two
    templates' brightness, the misfit as one template, and the noise variance.
    """
