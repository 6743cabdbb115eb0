from itertools import combinations

import numpy as np
import pytest

from miscall.recalibrate.bins import best_levels, to_levels


def lost(calls, levels):
    """The cross-entropy when each quality takes its best level."""
    true, stated = (10 ** (-np.array(q) / 10) for q in (np.flatnonzero(calls), levels))
    cost = -np.outer(true, np.log(stated)) - np.outer(1 - true, np.log1p(-stated))
    return calls[calls > 0] @ cost.min(axis=1)


@pytest.mark.parametrize("seed", range(3))
def test_chosen_levels_are_as_good_as_any(seed):
    calls = np.zeros(94)
    calls[2:24] = np.random.default_rng(seed).integers(0, 1000, 22)
    best = min(lost(calls, levels) for levels in combinations(range(2, 24), 3))
    assert len(best_levels(3, calls)) == 3
    assert lost(calls, best_levels(3, calls)) == pytest.approx(best)


def test_more_levels_than_qualities():
    assert best_levels(8, np.bincount([12, 37, 37], minlength=94).astype(float)) == [12, 37]


def test_listed_levels_keep_themselves_and_the_order():
    binning = to_levels([37, 0, 1, 12, 23])
    assert binning[[0, 1, 12, 23, 37, 93]].tolist() == [0, 1, 12, 23, 37, 37]
    assert (np.diff(binning.astype(int)) >= 0).all()
