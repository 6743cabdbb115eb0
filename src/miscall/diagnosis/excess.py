"""Whether some cells of a table hold more errors than the run's own spread explains.

Errors come in clumps, by read and by site, and sound cells differ too. So counts are divided by
the size of a clump before a Poisson test, which alone would cry wolf.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# For each of the nine kinds, so that under 5% of sound runs show any problem.
LOG_ALPHA = math.log(0.005)
LEAST_CLUMPS = 5  # fewer sites or reads than this say nothing about a whole run
_SUSPECT_FOLD, _SUSPECT_SCORE = 1.3, 3  # loose, as a suspect is only kept out of the baseline


def score(errors: ArrayLike, expected: ArrayLike, clump: ArrayLike = 1) -> Floats:
    """The signed root of the Poisson deviance, which chance makes a standard normal."""
    found, due = np.asarray(errors, float), np.maximum(expected, 1e-9)
    deviance = 2 * (found * np.log(np.maximum(found, 1e-9) / due) - found + due)
    return np.asarray(np.sign(found - due) * np.sqrt(deviance.clip(0) / clump))


def log_p(errors: ArrayLike, expected: ArrayLike, clump: ArrayLike, tests: int) -> Floats:
    """Chernoff's bound on the tail, which errs on the safe side, times the number of tests."""
    corrected = math.log(max(tests, 1)) - score(errors, expected, clump).clip(0) ** 2 / 2
    return np.where(np.divide(errors, clump) >= LEAST_CLUMPS, corrected.clip(max=0), 0)


def could_show(expected: ArrayLike, excess: ArrayLike, clump: ArrayLike, tests: int) -> bool:
    """Whether so many more errors would be significant in any cell."""
    return bool((log_p(np.add(expected, excess), expected, clump, tests) < LOG_ALPHA).any())


def usual_rate(calls: NDArray[Any], errors: NDArray[Any], clump: float) -> float:
    """The pooled rate without the suspect cells. Unlike a median, it holds if half are bad."""
    kept = np.ones(len(calls), bool)
    while True:
        rate = max(errors[kept].sum(), 1) / calls[kept].sum()
        suspect = kept & are_suspect(errors, rate * calls, clump)
        if not suspect.any():
            return float(rate)
        kept &= ~suspect


def are_suspect(errors: NDArray[Any], expected: Floats, clump: float) -> NDArray[np.bool_]:
    high = errors > _SUSPECT_FOLD * expected
    return np.asarray(high & (score(errors, expected, clump) > _SUSPECT_SCORE))


def spread(errors: NDArray[Any], expected: Floats) -> float:
    """The cells' variance over Poisson's, from a median so that the bad ones don't raise it."""
    return float((median(np.abs(score(errors, expected))) / 0.6745) ** 2) if len(errors) else 1


def median(values: NDArray[Any]) -> float:
    """The lower one. NumPy's own imports its masked arrays, which takes as long as a small scan."""
    return float(np.sort(values)[(len(values) - 1) // 2])
