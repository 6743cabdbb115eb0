import numpy as np
import pytest

from miscall.model import library
from miscall.model.library import A, C, G, T, strand_damage
from miscall.stats.excess import Counts


def test_an_instrument_that_favours_a_change_is_no_damage():
    """Read 1 errs five times as often as read 2, and both ten times as often from G to T."""
    errors = np.full((2, 4, 4), 100.0)
    errors[0, 2, 3] = errors[1, 1, 0] = 1000
    errors[0] *= 5
    found = strand_damage(Counts(np.full((2, 4, 4), 10**6), errors), 2, 3)
    assert found.rate == pytest.approx(found.usual, rel=0.01)
    errors[:, 2, 3] += 2000
    found = strand_damage(Counts(np.full((2, 4, 4), 10**6), errors), 2, 3)
    assert found.rate - found.usual == pytest.approx(0.002, rel=0.01)


def test_errors_of_pcr_are_no_damage():
    rng = np.random.default_rng(0)
    rates = np.where(np.add.outer(range(4), range(4)) % 2, 1e-3 / 6, 2e-3 / 3) * (1 - np.eye(4))
    for calls in 10 ** np.arange(2, 9).repeat(10):
        ends = Counts(np.full((2, 11, 4, 4), calls), rng.poisson(calls * rates, (2, 11, 4, 4)))
        strands = Counts(ends.calls[:, 0], ends.errors[:, 0])
        assert not library.end_damage_rates(ends).any()
        assert not any(strand_damage(strands, *c).is_found for c in library.STRAND_DAMAGE.values())


@pytest.mark.parametrize("cells", [[(0, C, T), (1, G, A)], [(0, C, T), (1, C, T)], [(1, G, A)]])
def test_damage_is_found_at_each_end_by_itself(cells):
    planted = np.zeros((2, 11, 4, 4))
    for end, true, wrong in cells:
        planted[end, :10, true, wrong] = 0.2 * 0.6 ** np.arange(10)
    counts = Counts(np.full(planted.shape, 10_000), 10_000 * (planted + 0.001))
    assert library.end_damage_rates(counts) == pytest.approx(planted)


@pytest.mark.parametrize("depth", [1, 5, 500])
def test_a_library_is_stranded_if_each_site_has_one_strand_whichever_it_is(depth):
    rng = np.random.default_rng(0)
    molecules = rng.poisson(depth, 5000)
    for chance, expected in ((0.5, False), (rng.choice([0.02, 0.98], 5000), True)):
        top = rng.binomial(molecules, chance)
        assert library.is_stranded(library.strand_balance(top, molecules - top)) == expected
