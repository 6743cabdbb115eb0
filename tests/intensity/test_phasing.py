import numpy as np
import pytest
from scipy.stats import binom

from miscall.intensity import phasing
from miscall.intensity.phasing import Rates


def test_ibis_paper_figures():
    shares = 100 * phasing.strand_lengths(150, 0.004, 0.004)
    assert shares[149, 148:151].sum() == pytest.approx(85.1, abs=0.2)
    # The paper prints these for cycle 50, but its rates give them at cycle 76.
    assert shares[75, 74:77] == pytest.approx([17.4, 59.5, 17.4], abs=0.2)


def test_without_prephasing_it_is_rolexas_binomial():
    cycles, bases = np.ogrid[1:37, 1:37]
    blur = phasing.blur_matrices(36, Rates(phasing=0.018))
    assert blur[0] == pytest.approx(binom.pmf(bases, cycles, 1 - 0.018), abs=1e-10)


def test_only_t_accumulates():
    blur = phasing.blur_matrices(3, Rates(accumulation=0.1))
    assert blur[2] == pytest.approx(np.eye(3))
    assert blur[3] == pytest.approx(np.array([[1, 0, 0], [0.1, 1, 0], [0.1, 0.1, 1]]))


def test_sharpening_undoes_the_blur():
    rates = Rates(0.005, 0.003, 0.04, 0.01)
    product = phasing.sharpen_matrices(40, rates) @ phasing.blur_matrices(40, rates)
    assert np.abs(product - np.eye(40)).max() < 0.01


def test_brightest_is_argmax_with_ties():
    signal = np.random.default_rng(0).integers(0, 3, (20, 4, 50)).astype(np.float32)
    assert (phasing.brightest(signal) == signal.argmax(axis=1)).all()
