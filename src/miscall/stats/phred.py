"""Error rates on the Phred scale."""

import numpy as np
from numpy.typing import NDArray


def phred(error_rates: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(-10 * np.log10(error_rates))
