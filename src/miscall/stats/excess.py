"""Whether some cells of a table hold more errors than the run's own spread explains.

Errors come in clumps, by read and by site, and sound cells differ too. So counts are divided by
the size of a clump before a Poisson test, which alone would cry wolf.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# For each kind of problem, so that under 5% of sound runs show any.
LOG_ALPHA = math.log(0.005)
LEAST_CLUMPS = 5  # fewer sites or reads than this say nothing about a whole run
_SUSPECT_FOLD, _SUSPECT_SCORE = 1.3, 3  # loose, as a suspect is only kept out of the baseline


class Counts(NamedTuple):
    """Base calls and the wrong ones among them, in arrays of one shape. Fractions are fine.

    `squares` sums the square of each site's errors, which tells one bad site from many.
    """

    calls: NDArray[Any]
    errors: NDArray[Any]
    squares: NDArray[Any] | None = None

    @property
    def rates(self) -> NDArray[np.float64]:
        """NaN where there are no base calls."""
        return np.asarray(self.errors / np.where(self.calls > 0, self.calls, np.nan))

    @property
    def clumps(self) -> NDArray[np.float64]:
        """How many errors share a site, for the average error."""
        if self.squares is None:
            return np.ones(np.shape(self.errors))
        return np.asarray(np.maximum(self.squares / np.maximum(self.errors, 1), 1))

    def total(self, cells: Any = ...) -> "Counts":
        """The sums over some cells."""
        squares = self.errors if self.squares is None else self.squares
        return Counts(*(table[cells].sum() for table in (self.calls, self.errors, squares)))


class Excess(NamedTuple):
    """A rate of errors among some calls, held against the usual one."""

    rate: float
    usual: float
    calls: float
    log_p: float
    is_found: bool  # it is significant, and large enough to matter
    is_checked: bool  # it is found, or a gross one would have been

    @property
    def fold(self) -> float:
        return self.rate / self.usual

    @property
    def added(self) -> float:
        """The errors beyond the usual ones, or 0 if no excess is found."""
        return (self.rate - self.usual) * self.calls if self.is_found else 0


UNCHECKED = Excess(0, 0, 0, 0, is_found=False, is_checked=False)


def measure(
    calls: float,
    errors: float,
    usual: float,
    clump: float,
    *,
    least: float,
    plain: float,
    tests: int = 1,
) -> Excess:
    """A rate matters from `least` on. Counts that couldn't show `plain` more check nothing."""
    if not calls:
        return UNCHECKED
    rate, chance = float(errors / calls), float(log_p(errors, usual * calls, clump, tests))
    is_found = bool(chance < LOG_ALPHA and rate >= least)
    is_checked = is_found or could_show(usual * calls, plain * calls, max(clump, 2), tests)
    return Excess(rate, float(usual), float(calls), chance, is_found, is_checked)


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
