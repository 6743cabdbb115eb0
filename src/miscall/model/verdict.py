"""When a posterior is sure enough to act on. The classifier and recalibration both ask here."""

import numpy as np

from miscall.model.posterior import Posterior
from miscall.pileup.terms import Mask

REAL_POSTERIOR = 0.8
# A lost variant is so much worse than a false one that is left undecided.
COST_OF_A_LOST_VARIANT = 100


def is_error(posterior: Posterior, threshold: float = 0.5) -> Mask:
    """Whether named causes outweigh both the noise and a variant."""
    blamed, spared = posterior.certain.sum(axis=0), COST_OF_A_LOST_VARIANT * posterior.at_stake
    is_named = blamed > posterior.noise + posterior.doubtful.sum(axis=0)
    return np.asarray(is_named & ((1 - threshold) * spared < threshold * blamed))
