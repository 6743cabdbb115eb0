"""From a method's scores to Phred qualities.

A score is the method's own odds that a call is right, in steps of half a decibel from 1 to 255.
The score 0 marks a cycle that was not measured.
"""

import numpy as np
from numpy.typing import NDArray

from miscall.basecall.caller import Calls
from miscall.stats.phred import phred

Table = NDArray[np.uint8]
"""The quality of each score."""

LOWEST, HIGHEST = 2, 60
UNCHECKED_HIGHEST = 40  # errors made in the library are about this common
SCORES = 256

_SCORE_PER_NAT = 20 / np.log(10)
# Real noise has heavier tails than a Gaussian's, so large log odds are compressed.
_TAIL = 5.0
# A score weighs the call against its closest rival only; the others add a little.
_RIVALS = 1.25
_FEWEST_ERRORS = 100  # enough for two levels of quality
# Planted bases of middling score err less often than real ones, since wrong calls absorb noise.
# These weights make up for it on simulated tiles with 0.5% to 5% of wrong bases.
_MIDDLING, _HIDDEN, _HIDDEN_PER_ERROR = (20, 45), 0.15, 8.0
_FEWEST_PLANTED = 30_000  # calls; fewer can't show the rare errors of the best ones
_ERRORS_PER_LEVEL = (10, 60)  # these measure a rate to 1.4 and 0.6 Phred
# With few errors, pooling would give the top quality to doubtful calls too. So the top level stops
# at this score (Q25), once it holds a few errors.
_DOUBTFUL, _FEWEST_ABOVE = 58, 4
_LARGE_SAMPLE = 200_000  # calls; a larger sample has errors enough not to need that stop


def to_scores(log_odds: NDArray[np.floating]) -> NDArray[np.uint8]:
    return np.asarray((log_odds * np.float32(_SCORE_PER_NAT)).clip(1, SCORES - 1), np.uint8)


def _table(errors: NDArray[np.float64], highest: int) -> Table:
    table = np.rint(phred(errors)).clip(LOWEST, highest).astype(np.uint8)
    table[0] = LOWEST
    return table


def unchecked_table() -> Table:
    """For a sample too small, or too clean, to show its own errors."""
    log_odds = _TAIL * np.log1p((np.arange(SCORES) + 0.5) / _SCORE_PER_NAT / _TAIL)
    return _table(1 / (1 + np.exp(log_odds) / _RIVALS), UNCHECKED_HIGHEST)


def planted_table(scores: NDArray[np.uint8], wrong: NDArray[np.bool_], caution: float) -> Table:
    """From calls of planted bases, with their log odds divided by `caution`.

    It is capped, as errors made before sequencing don't show.
    """
    table = None
    if len(scores) >= _FEWEST_PLANTED:
        levels = np.arange(SCORES)
        middling = np.minimum(levels / _MIDDLING[0], 1) * (levels < _MIDDLING[1])
        weights = 1 + middling * (_HIDDEN + _HIDDEN_PER_ERROR * wrong.mean())
        table = fit_table(scores, wrong * weights[scores])
    if table is None:
        table = unchecked_table()
    lowered = np.ceil(np.arange(SCORES) / caution - 0.5).astype(np.intp)
    return table[lowered].clip(LOWEST, UNCHECKED_HIGHEST)


def expected_errors(calls: Calls, better: Calls, table: Table) -> NDArray[np.float64]:
    """The chance that each call is wrong, judged by a better caller where there is no truth."""
    doubt = (10 ** (table / -10))[better.scores]
    return np.where(calls.bases == better.bases, doubt, 1 - doubt / 2)


def fit_table(scores: NDArray[np.uint8], wrong: NDArray[np.floating | np.bool_]) -> Table | None:
    """Give each score its observed error rate, or None if too few errors were seen.

    Scores are pooled until each level rests on enough errors to be measured, and until a higher
    score never has a lower quality.
    """
    calls = np.bincount(scores, minlength=SCORES)
    errors = np.bincount(scores, wrong, SCORES)
    if errors.sum() < _FEWEST_ERRORS:
        return None
    enough = np.clip(errors.sum() / 20, *_ERRORS_PER_LEVEL)
    doubtful = _DOUBTFUL if len(scores) < _LARGE_SAMPLE else 0
    levels: list[tuple[int, float, float]] = []  # from the top down: lowest score, calls, errors
    for score in range(SCORES - 1, -1, -1):
        count, bad = float(calls[score]), float(errors[score])
        needed = _FEWEST_ABOVE if len(levels) == 1 and score <= doubtful else enough
        while levels and (
            levels[-1][2] < needed
            or (bad >= enough and bad * levels[-1][1] < levels[-1][2] * count)
            or (score == 0 and bad < enough)
        ):
            _, above, above_bad = levels.pop()
            count, bad, needed = count + above, bad + above_bad, 0
        levels.append((score, count, bad))
    rates = np.empty(SCORES)
    for score, count, bad in reversed(levels):
        rates[score:] = bad / count
    return _table(rates, HIGHEST)
