"""The decoder against a plain twin that scores every possible sequence."""

from itertools import product

import numpy as np
import pytest

from miscall.basecall.decoder import Noise

CYCLES = 3
SEQUENCES = np.array(list(product(range(4), repeat=CYCLES)))
LIGHT = np.eye(4)[SEQUENCES]


def random_noise(rng, floor):
    carry = rng.normal(0, 0.1, (CYCLES, 4, 4)) - 0.3 * np.eye(4)
    carry[0] = 0
    root = 0.2 * (np.eye(4) + rng.normal(0, 0.1, (CYCLES, 4, 4)))
    return Noise(carry, root @ root.swapaxes(1, 2), np.zeros((4, 4)), floor, 1e-6)


def plain_decode(signal, noise, major, minor):
    """The bases and their margins, before division by the cluster's variance."""
    left = signal - major * LIGHT[:, None] - minor * LIGHT[None, :]
    new = left - np.einsum("cij,abcj->abci", noise.carry, np.roll(left, 1, axis=2))
    scores = -0.5 * np.einsum("abci,cij,abcj->ab", new, np.linalg.inv(noise.covariance), new)
    best = np.array([[scores[column == base].max() for base in range(4)] for column in SEQUENCES.T])
    ranked = np.sort(best, axis=1)
    return best.argmax(axis=1), ranked[:, -1] - ranked[:, -2]


@pytest.mark.parametrize(("floor", "second"), [(100, 0), (0.3, 0.6)])
def test_calls_and_margins_match_the_twin(floor, second):
    rng = np.random.default_rng(1)
    noise = random_noise(rng, floor)
    first, other = LIGHT[rng.integers(0, len(LIGHT), (2, 40))]
    signal = (first + second * other + rng.normal(0, 0.15, first.shape)).astype(np.float32)
    residuals = np.empty_like(signal)
    decoded = noise.decode(signal.transpose(1, 2, 0), residuals)
    assert (decoded.second_brightness > 0).mean() == pytest.approx(float(second > 0), abs=0.3)
    for n, cluster in enumerate(signal):
        major, minor = decoded.brightness[n], decoded.second_brightness[n]
        bases, margins = plain_decode(cluster, noise, major, minor)
        assert decoded.margins[n] * decoded.variance[n] == pytest.approx(margins, abs=0.01)
        assert (decoded.bases[n] == bases)[margins > 0.01].all()
        assert (cluster - residuals[n]).sum(axis=1) == pytest.approx(major + minor, abs=1e-4)


@pytest.mark.parametrize("value", [0, -5, 1e9])
def test_odd_signals_give_valid_bases(value):
    noise = random_noise(np.random.default_rng(2), 1)
    decoded = noise.decode(np.full((CYCLES, 4, 3), value, np.float32))
    assert decoded.bases.max() <= 3
    assert np.isfinite(decoded.margins).all()
