"""The fit on calls whose error rate is known and depends on nothing."""

import numpy as np
import pytest

from miscall.recalibrate import layout
from miscall.recalibrate._fit import scale, sum_by_cell
from miscall.recalibrate.regression import Design, Regression
from miscall.recalibrate.sample import CALL, Sample


def uniform_sample(stated, true, size, seed):
    """As in a large run, right calls are kept at a lower rate than wrong ones."""
    rng = np.random.default_rng(seed)
    calls = np.zeros(size, CALL)
    odds = 16 / (10 ** (true / 10) - 1)
    calls["stratum"] = 1 + 2 * (rng.random(size) < odds / (1 + odds))
    band, grade, level = layout.BANDS[stated], layout.GRADES[stated], min(stated // 2, 23)
    mate, cycle = rng.integers(2, size=size), rng.integers(100, size=size)
    bases = rng.integers(4, size=(4, size))
    places = (
        (stated, mate, bases[2]),
        (cycle, mate, band),
        (band, *bases),
        (band, bases[2], grade, grade),
        (band, level, level),
    )
    for table, (place, shape) in enumerate(zip(places, layout.SHAPES.values(), strict=False)):
        calls["cells"][:, table] = np.ravel_multi_index(place, shape)
    return Sample(calls, np.array([4, 4, 0, 0], np.uint8), np.zeros(0))


def fitted(sample):
    regression, rows = Regression(Design(sample, 1)), np.arange(len(sample.calls), dtype=np.int32)
    regression.fit(rows, 14)
    return regression.qualities(rows), regression.log_odds(None)


@pytest.mark.parametrize(("stated", "true"), [(40, 15), (40, 20), (50, 20)])
def test_grossly_overstated_qualities_converge(stated, true):
    qualities, tables = fitted(uniform_sample(stated, true, 50_000, seed=1))
    assert qualities.mean() == pytest.approx(true, abs=0.3)
    # Large factors that cancel would be cut off in the stored tables.
    for name in ("cycle", "context", "neighbours", "surroundings"):
        assert np.abs(tables[name]).max() < 2, name


def test_the_sums_match_plain_formulas():
    rng = np.random.default_rng(1)
    (part, other), wrong = rng.random((2, 50), np.float32), rng.integers(2, size=50, dtype=np.uint8)
    rows, cells = np.arange(0, 100, 2, np.int32), rng.integers(7, size=100, dtype=np.int32)
    odds = part + other
    terms = wrong * part / odds, part / (1 + odds), (part / (1 + odds)) ** 2 / odds
    sums = np.array([np.bincount(cells[rows], term, 7) for term in terms])
    assert sum_by_cell(part, other, wrong, rows, cells, 7) == pytest.approx(sums, rel=1e-5)
    scaled = part * other[cells[rows]]
    scale(part, other, rows, cells)
    assert part == pytest.approx(scaled)


def test_terms_that_explain_nothing_add_little_spread():
    """Some 400 errors, as in a small genome at low depth."""
    spreads = [fitted(uniform_sample(35, 30, 25_000, seed))[0].std() for seed in range(4)]
    assert np.mean(spreads) < 0.7
