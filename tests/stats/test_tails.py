import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from miscall.stats import _tails as tails

MILLION = 1_000_000


@st.composite
def part_of_whole(draw, largest=3000):
    whole = draw(st.integers(1, largest))
    return draw(st.integers(0, whole)), whole


def close(value):
    return pytest.approx(value, rel=1e-8, abs=1e-8)


def summed_binomial(k, n, p):
    """SciPy's own logsf underflows, so sum its log terms."""
    return special.logsumexp(stats.binom.logpmf(np.arange(k, n + 1), n, p))


@given(part_of_whole(), st.floats(1e-6, 0.999))
def test_binomial(counts, p):
    assert tails.log_binomial_tail(*counts, p) == close(summed_binomial(*counts, p))


@given(part_of_whole(), part_of_whole())
def test_fisher(first, second):
    (k1, n1), (k2, n2) = first, second
    terms = stats.hypergeom.logpmf(np.arange(k1, min(n1, k1 + k2) + 1), n1 + n2, k1 + k2, n1)
    assert tails.log_fisher_tail(k1, n1, k2, n2) == close(special.logsumexp(terms))


@given(part_of_whole(), part_of_whole())
def test_chi_square(first, second):
    (k1, n1), (k2, n2) = first, second
    expected = 0
    if 0 < k1 + k2 < n1 + n2:
        table = [[k1, n1 - k1], [k2, n2 - k2]]
        statistic = stats.chi2_contingency(table, correction=False).statistic
        expected = math.log(2) + stats.norm.logsf(math.sqrt(statistic))
    assert tails.log_chi_square_tail(k1, n1, k2, n2) == close(expected)


@given(st.lists(st.floats(1e-9, 0.75), min_size=1, max_size=60), st.floats(0, 1))
def test_poisson_binomial_is_the_papers_recursion(chances, share):
    k = round(share * len(chances))
    log_mass = np.zeros(1)
    for p in chances:
        right, wrong = np.append(log_mass, -np.inf), np.append(-np.inf, log_mass)
        log_mass = np.logaddexp(right + math.log1p(-p), wrong + math.log(p))
    assert tails.log_poisson_binomial_tail(k, chances) == close(special.logsumexp(log_mass[k:]))


def test_poisson_binomial_agrees_with_scipy():
    chances = np.random.default_rng(0).uniform(0.001, 0.3, 40)
    expected = math.log(stats.poisson_binom.sf(11, chances))
    assert tails.log_poisson_binomial_tail(12, chances) == close(expected)


@pytest.mark.parametrize("k", [900, 1100, 5000, MILLION])
def test_finite_and_right_at_a_depth_of_a_million(k):
    expected = pytest.approx(summed_binomial(k, MILLION, 0.001), rel=1e-6, abs=1e-6)
    assert tails.log_binomial_tail(k, MILLION, 0.001) == expected
    if k != 5000:
        assert tails.log_poisson_binomial_tail(k, np.full(MILLION, 0.001)) == expected
    assert -math.inf < tails.log_fisher_tail(k, MILLION, 0, MILLION) < -600
    assert -math.inf < tails.log_chi_square_tail(k, MILLION, 0, MILLION) < -400


def test_arrays_broadcast():
    found = tails.log_binomial_tails([[0], [2], [4]], [3, 4], 0.5)
    assert np.exp(found) == pytest.approx(np.array([[1, 1], [4 / 8, 11 / 16], [0, 1 / 16]]))
