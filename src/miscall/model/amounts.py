"""The grid on which a variant's fraction and a cause's amount are integrated out."""

import numpy as np
from numpy.typing import ArrayLike

from miscall.pileup.terms import Floats

STEP = 0.7
LOG_ODDS = STEP * np.arange(-11, 8)  # from 0.05% to 99.3%, with a half among them
SHARES = 1 / (1 + np.exp(-LOG_ODDS))
# A site's plain noise is the run's rate times one of these.
MULTIPLES = np.exp(STEP * np.arange(-6, 13))


def bell(share: ArrayLike, width: ArrayLike) -> Floats:
    """Weights on SHARES that sum to 1, in a row for each share. The width is in log odds."""
    shares = np.reshape(share, (-1, 1))
    distances = (LOG_ODDS - np.log(shares / (1 - shares))) / np.reshape(width, (-1, 1))
    weights: Floats = np.exp(-0.5 * distances**2)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
