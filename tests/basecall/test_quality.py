import numpy as np

from miscall.basecall import quality


def test_the_table_finds_planted_error_rates():
    rng = np.random.default_rng(0)
    planted = {10: 5, 40: 12, 90: 20, 200: 30}
    scores = rng.choice(list(planted), 600_000).astype(np.uint8)
    rates = np.zeros(256)
    rates[list(planted)] = 10 ** (-np.array(list(planted.values())) / 10)
    table = quality.fit_table(scores, rng.random(len(scores)) < rates[scores])
    assert np.abs(table[list(planted)] - np.array(list(planted.values()))).max() <= 1
    assert table[0] == 2


def test_a_higher_score_never_has_a_lower_quality():
    rng = np.random.default_rng(1)
    scores = rng.integers(1, 256, 50_000, np.uint8)
    table = quality.fit_table(scores, rng.random(len(scores)) < 0.2 + 0.15 * np.sin(scores / 9))
    assert (np.diff(table.astype(int)) >= 0).all()


def test_a_few_errors_calibrate_nothing():
    assert quality.fit_table(np.full(1000, 50, np.uint8), np.arange(1000) < 20) is None
    assert quality.unchecked_table().max() == 40
