"""When errorpair-scan and motif-logo say that sites, or a run's errors, have a motif."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

SIGNIFICANCE = 0.05  # after correcting for the number of k-mers
LEAST_MOTIF_SITES = 5  # three sites that agree can be significant, and be copies of one repeat
_LEAST_MOTIF_SHARE = 0.2  # of the sites; a rarer k-mer is no summary of the run
_LEAST_MOTIF_FOLD = 2  # among many sites every small excess is significant
CONTEXT_FOLD = 4  # two-colour instruments misread one base up to three times as often as another
_CONTEXT_EXCESS = 0.002  # its worst sites err ten times as often, and then pass for variants


def is_motif(sites: int, total: int, fold: float, p_adjusted: float) -> bool:
    """For a k-mer at which `sites` of the `total` end, `fold` times as many as expected."""
    enough = max(LEAST_MOTIF_SITES, _LEAST_MOTIF_SHARE * total)
    return sites >= enough and fold >= _LEAST_MOTIF_FOLD and p_adjusted <= SIGNIFICANCE


def is_bad_context(rate: ArrayLike, usual: ArrayLike) -> NDArray[np.bool_]:
    """Whether its error rate is so far above that of the other contexts that it matters."""
    least = np.maximum(np.multiply(usual, CONTEXT_FOLD), np.add(usual, _CONTEXT_EXCESS))
    return np.asarray(np.greater_equal(rate, least))
