"""Give each lane a place in the model, and each tile that errs clearly more than its lane."""

import numpy as np
from numpy.typing import NDArray

from miscall.recalibrate import layout
from miscall.recalibrate.sample import Sample
from miscall.stats._tails import log_binomial_tails

Sums = NDArray[np.number]

_LEAST_FOLD = 1.5  # tiles always differ a little, and that much is under 2 Phred
_ENOUGH_TILES = 8  # fewer show no scatter
_MEDIAN_SQUARE = 0.455  # of a standard normal


def find_bad_tiles(sample: Sample) -> tuple[int, ...]:
    """Their keys, in order. Tiles are compared at equal stated qualities."""
    calls, wrong = sample.calls, sample.wrong
    keys, tile = np.unique(calls["tile"], return_inverse=True)
    if len(keys) < 2:
        return ()
    lanes = calls["group"].astype(np.int32) * layout.LANES + (calls["tile"] >> layout.LANE_SHIFT)
    is_good = calls["stratum"] & 1  # without a reference, that depends on the mate too
    kinds = 2 * (lanes * layout.QUALITIES + sample.stated) + is_good
    alike = np.unique(kinds, return_inverse=True)[1]
    chance = (np.bincount(alike, wrong) / np.bincount(alike))[alike]
    tails = np.zeros(len(keys))
    for among in (np.ones(len(calls), bool), is_good == 1):
        count, seen, expected = (np.bincount(tile, among * x) for x in (1, wrong, chance))
        worse = seen * (count - expected) >= _LEAST_FOLD * expected * (count - seen)
        chances = log_binomial_tails(seen, count, expected / np.maximum(count, 1))
        dispersion = np.full(len(keys), _dispersion(count, seen, expected))
        if not sample.is_aligned:  # The errors of one pair are one event.
            in_pair = np.bincount(tile, among * wrong * calls["others"]) / np.maximum(seen, 1)
            dispersion = np.maximum(dispersion, in_pair)
        tails = np.minimum(tails, worse * chances / dispersion)
    bad = np.flatnonzero((tails < np.log(0.05 / (2 * len(keys)))) & (keys > 0))
    worst = bad[np.argsort(tails[bad], kind="stable")][: layout.PLACES - layout.LANES]
    return tuple(sorted(keys[worst].tolist()))


def _dispersion(count: Sums, seen: Sums, expected: Sums) -> float:
    """How much more than by chance typical tiles differ, since a poor read errs many times."""
    variance = expected * (1 - expected / np.maximum(count, 1))
    scores = ((seen - expected) / np.sqrt(np.maximum(variance, 1)))[variance >= 1]
    if len(scores) < _ENOUGH_TILES:
        return 1.0
    squares = (scores - np.median(scores)) ** 2
    caution = 1 + 2.33 / np.sqrt(len(squares))  # one standard error of that median
    return max(float(caution * np.median(squares)) / _MEDIAN_SQUARE, 1.0)


def tile_cells(sample: Sample, bad_tiles: tuple[int, ...]) -> NDArray[np.uint16]:
    keys = sample.calls["tile"]
    own = layout.LANES + np.searchsorted(np.array(bad_tiles, np.uint32), keys)
    places = np.where(np.isin(keys, bad_tiles), own, keys >> layout.LANE_SHIFT)
    return np.asarray(layout.QUALITIES * places + sample.stated, np.uint16)
