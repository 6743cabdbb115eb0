"""The fit on calls whose error rate is known and depends on nothing."""

import numpy as np
import pytest

from miscall.recalibrate import layout
from miscall.recalibrate.regression import Regression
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
    for table, (place, shape) in enumerate(zip(places, layout.SHAPES.values(), strict=True)):
        calls["cells"][:, table] = np.ravel_multi_index(place, shape)
    return Sample(calls, np.array([4, 4, 0, 0], np.uint8), np.zeros(0))


def fitted(sample):
    regression, rows = Regression(sample, 1), np.arange(len(sample.calls))
    regression.fit(rows, 14)
    return regression.qualities(rows), regression.log_odds(None)


@pytest.mark.parametrize(("stated", "true"), [(40, 15), (40, 20), (50, 20)])
def test_grossly_overstated_qualities_converge(stated, true):
    qualities, tables = fitted(uniform_sample(stated, true, 50_000, seed=1))
    assert qualities.mean() == pytest.approx(true, abs=0.3)
    # Large factors that cancel would be cut off in the stored tables.
    for name in ("cycle", "context", "neighbours", "surroundings"):
        assert np.abs(tables[name]).max() < 2, name


def test_terms_that_explain_nothing_add_little_spread():
    """Some 400 errors, as in a small genome at low depth."""
    spreads = [fitted(uniform_sample(35, 30, 25_000, seed))[0].std() for seed in range(4)]
    assert np.mean(spreads) < 0.7
