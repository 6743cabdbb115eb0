import numpy as np
from numpy.typing import NDArray

def decode(
    near: tuple[NDArray[np.float32], NDArray[np.float32]],
    far: tuple[NDArray[np.float32], NDArray[np.float32]],
    weight: NDArray[np.float32],
    floor: float,
    growth: float,
    mixed_excess: float,
    second_variance: float,
    signal: NDArray[np.float32],
    fits: NDArray[np.float32],
    bases: NDArray[np.uint8] | None = None,
    margins: NDArray[np.float32] | None = None,
    residuals: NDArray[np.float32] | None = None,
) -> None:
    """Decode `signal` [cycle, channel, cluster] into the last four arrays, a row for each cluster.

    `near` and `far` each hold the eight [cycle, 4, 4] tables of the Precision struct, and the
    offsets' variance above the rows of the diagonal. A row of `fits` is the two templates'
    brightness, the misfit as one template, and the noise variance. Without `bases` there is only a
    rough first pass, which gives the brightness and the misfit.
    """
