"""Sums and likelihoods over each allele's molecules, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy.special import betaln, logsumexp

from miscall.model._integrals import log_likelihoods
from miscall.model.amounts import MULTIPLES, SHARES, STEP
from miscall.molecules._sums import moments, totals


def by_allele(values, rows):
    return np.array([its.sum(axis=0) for its in np.split(values, np.cumsum(rows)[:-1])])


@pytest.mark.parametrize("kind", [bool, np.uint8, np.int64, np.float32, float])
def test_totals_equal_numpys(kind):
    rng = np.random.default_rng(1)
    rows = np.r_[0, rng.integers(0, 40, 50), 0]
    weights = rng.random(rows.sum(), np.float32)
    values = (3 * rng.random(2 * rows.sum())).round(1).astype(kind)[::2]
    expected = by_allele(weights.astype(float) * values, rows)
    assert totals(rows, weights, values) == pytest.approx(expected, rel=1e-12)
    wanted = rng.random(len(rows)) < 0.5
    both = np.array([expected, by_allele(weights.astype(float) * values * values, rows)])
    assert moments(rows, weights, values, wanted) == pytest.approx(both * wanted, rel=1e-12)
    with pytest.raises(ValueError, match="one value"):
        totals(rows, weights, values[1:])


@pytest.mark.parametrize("grid", [SHARES, MULTIPLES / MULTIPLES[-1], SHARES[:1]])
def test_fuzz_likelihoods_equal_the_formula(grid):
    """At most eight molecules speak for each allele, so no peak is narrow."""
    rng = np.random.default_rng(2)
    rows = rng.integers(0, 60, 200)
    places = np.concatenate([np.arange(count) for count in rows])
    slopes = np.where(places < 8, 10 ** rng.uniform(-3, 15, len(places)), -rng.random(len(places)))
    slopes[rng.random(len(slopes)) < 0.1] = 0
    weights = rng.choice(np.float32([1, 0.25, 0]), len(slopes), p=[0.9, 0.07, 0.03])
    lacking, reach = rng.choice([0, 2.5, 900], 200), rng.choice([0, 0.3, 1], 200)
    wanted = rng.random(200) < 0.8
    expected = by_allele(weights[:, None] * np.log1p(np.outer(slopes, grid)), rows)
    expected += lacking[:, None] * np.log1p(-np.outer(reach, grid).clip(max=0.9999))
    found = log_likelihoods(rows, weights, slopes, lacking, reach, grid, wanted)
    assert found == pytest.approx(expected * wanted[:, None], rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("showing", [12, 40, 300, 5000])
@pytest.mark.parametrize("share", [0.004, 0.03, 0.26, 0.5, 0.8])
def test_a_narrow_peak_keeps_its_area_wherever_it_falls(showing, share):
    """Sure molecules give a beta function, and the grid's steps are even in log odds."""
    lacking, slope, one = showing / share - showing, 1e15, np.ones(1)
    weights, slopes = np.ones(showing, np.float32), np.full(showing, slope)
    (logs,) = log_likelihoods(
        np.array([showing]), weights, slopes, lacking * one, one, SHARES, one > 0
    )
    area = logsumexp(logs) + np.log(STEP) - showing * np.log(slope)
    assert area == pytest.approx(betaln(showing, lacking), abs=0.15)
