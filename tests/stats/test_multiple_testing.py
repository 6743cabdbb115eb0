import math

import numpy as np
import pytest
from scipy import stats

from miscall.stats.multiple_testing import benjamini_hochberg, bonferroni, expected_overlap


def test_the_papers_expected_overlaps():
    assert round(expected_overlap(2_160_736, 1_916, 2_519)) == 2
    assert round(expected_overlap(61_779, 1_596, 2_080)) == 54


def test_bonferroni():
    assert math.exp(bonferroni(0.05, 1000)) == pytest.approx(5e-5)


@pytest.mark.parametrize("power", [1, 2, 5, 40])
def test_benjamini_hochberg_agrees_with_scipy(power):
    p = np.random.default_rng(power).uniform(size=500) ** power
    below_alpha = np.log(p[p <= 0.05])
    cutoff = benjamini_hochberg(0.05, len(p), lambda: np.array_split(below_alpha, 3))
    assert ((np.log(p) <= cutoff) == (stats.false_discovery_control(p) <= 0.05)).all()
