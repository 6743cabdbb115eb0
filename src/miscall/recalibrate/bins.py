"""Quantise qualities. A binning gives, for each quality, the one that is written instead."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from miscall.errors import UsageError
from miscall.recalibrate import layout
from miscall.recalibrate.assessment import ERROR_RATES, Floats, loss
from miscall.recalibrate.model import Model

Binning = NDArray[np.uint8]

UNBINNED: Binning = np.arange(layout.QUALITIES, dtype=np.uint8)

# The log loss of stating the column's quality for a call that has the row's.
_COST = np.outer(ERROR_RATES, loss(ERROR_RATES, True))
_COST += np.outer(1 - ERROR_RATES, loss(ERROR_RATES, False))


def choose_binning(request: Sequence[int], model: Model) -> Binning:
    """From a list of levels, or from one number: how many to choose for this model's output."""
    if len(request) != 1:
        return to_levels(request) if request else UNBINNED
    if not model.training:
        raise UsageError("only a learned model can choose the bins; list them, as in 2,12,23,37")
    # Calls that are marked as unusable must not rise with the others.
    marks = [layout.UNUSABLE] * bool(model.training.calls.get("unusable"))
    levels = best_levels(request[0] - len(marks), model.training.held_out.after.calls)
    return to_levels([*marks, *levels]) if levels else UNBINNED


def to_levels(levels: Sequence[int]) -> Binning:
    """Each quality goes to the level that describes its error rate best."""
    choices = np.unique(np.array(levels, np.uint8))
    binning = choices[_COST[:, choices].argmin(axis=1)]
    binning[choices] = choices  # Q0 and Q1 tie
    return np.asarray(np.maximum.accumulate(binning))


def best_levels(count: int, calls: Floats) -> list[int]:
    """At most `count` levels that lose the least, for these numbers of calls of each quality."""
    size = layout.QUALITIES
    sums = np.vstack([np.zeros(size), (calls[:, None] * _COST).cumsum(axis=0)])
    # By first quality, end and level; a span can't run backward.
    spans = sums[None] - sums[:, None]
    span_cost = np.where(np.tri(size + 1, k=-1, dtype=bool), np.inf, spans.min(axis=2))
    best, starts = span_cost[0], [np.zeros(size + 1, np.intp)]
    for _ in range(count - 1):
        options = best[:, None] + span_cost
        best = options.min(axis=0)
        starts.append(options.argmin(axis=0))
    levels, end = set(), size
    for start in reversed(starts):
        if calls[start[end] : end].any():
            levels.add(int(spans[start[end], end].argmin()))
        end = start[end]
    return sorted(levels)
