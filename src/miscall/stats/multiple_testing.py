"""Cut-offs for many tests at once, and the overlap that two lists of hits have by chance."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray


def bonferroni(alpha: float, tests: int) -> float:
    """The largest significant log p."""
    return math.log(alpha / max(tests, 1))


def benjamini_hochberg(
    alpha: float, tests: int, log_p: Callable[[], Iterable[NDArray[np.float64]]]
) -> float:
    """The largest significant log p. `log_p()` yields, in batches, at least those below alpha.

    The cut-off is lowered until the hits below it justify it, so nothing is sorted or held.
    """
    hits = tests
    while True:
        cutoff = bonferroni(alpha * max(hits, 1), tests)
        below = sum(int(np.count_nonzero(batch <= cutoff)) for batch in log_p())
        if below in (hits, 0):
            return cutoff
        hits = below


def expected_overlap(tested: int, first_hits: int, second_hits: int) -> float:
    """Shared hits, if two runs each hit sites at random among those tested in both."""
    return first_hits * second_hits / tested if tested else 0.0
