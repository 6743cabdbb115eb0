"""The decoder against a plain twin that scores every possible sequence."""

from itertools import product

import numpy as np
import pytest

from miscall.basecall.decoder import Noise

CYCLES = 4
SEQUENCES = np.array(list(product(range(4), repeat=CYCLES)))
LIGHT = np.eye(4)[SEQUENCES]


def random_noise(rng, floor):
    far = rng.normal(0, 0.1, (CYCLES, 4, 8)) + np.hstack([0.15 * np.eye(4), -0.3 * np.eye(4)])
    far[0] = far[1, :, :4] = 0
    root = 0.2 * (np.eye(4) + rng.normal(0, 0.1, (CYCLES, 4, 4)))
    covariance = root @ root.mT
    return Noise(far[:, :, 4:], covariance, np.zeros((4, 4)), floor, 1e-6, far, covariance)


def whitening(carry, covariance):
    """The matrix that turns all of a cluster's noise into independent values of variance 1."""
    back = carry.shape[2]
    rows = np.zeros((4 * CYCLES, back + 4 * CYCLES))
    for cycle, root in enumerate(np.linalg.cholesky(covariance)):
        block = np.linalg.solve(root, np.hstack([-carry[cycle], np.eye(4)]))
        rows[4 * cycle : 4 * cycle + 4, 4 * cycle : 4 * cycle + 4 + back] = block
    return rows[:, back:]


def plain_decode(signal, white, major, minor):
    """The bases, their margins before division by the variance, and the best residual."""
    left = signal - major * LIGHT[:, None] - minor * LIGHT[None, : None if minor else 1]
    scores = -0.5 * ((left.reshape(*left.shape[:2], -1) @ white.T) ** 2).sum(axis=2)
    by_first = scores.max(axis=1)
    best = np.array(
        [[by_first[column == base].max() for base in range(4)] for column in SEQUENCES.T]
    )
    ranked = np.sort(best, axis=1)
    return (
        best.argmax(axis=1),
        ranked[:, -1] - ranked[:, -2],
        left[np.unravel_index(scores.argmax(), scores.shape)],
    )


def plain_doubt(margins, left, white, major, variance):
    """Margins after each cycle's residual, given all the others, has had its say."""
    precision = white.T @ white
    pull = (precision @ left.ravel()).reshape(-1, 4)
    for cycle, margin in enumerate(margins / variance):
        block = precision[4 * cycle : 4 * cycle + 4, 4 * cycle : 4 * cycle + 4]
        misfit = pull[cycle] @ np.linalg.solve(block, pull[cycle]) / variance
        signal = major**2 * block.trace() / 4 / variance
        ceiling = 3 * np.log(max(signal / misfit, 1)) + max(14 - misfit / 2, 0)
        yield min(margin * 12 / misfit, ceiling) if misfit > 12 else margin


@pytest.mark.parametrize(("floor", "second", "speck"), [(100, 0, 0), (0.3, 0.6, 0), (2, 0, 0.8)])
def test_calls_and_margins_match_the_twin(floor, second, speck):
    rng = np.random.default_rng(1)
    noise = random_noise(rng, floor)
    near, far = (
        whitening(noise.carry, noise.covariance),
        whitening(noise.far_carry, noise.far_covariance),
    )
    first, other = LIGHT[rng.integers(0, len(LIGHT), (2, 20))]
    signal = (first + second * other + rng.normal(0, 0.15, first.shape)).astype(np.float32)
    signal[:, 2] -= speck
    residuals = np.empty_like(signal)
    decoded = noise.decode(signal.transpose(1, 2, 0), residuals)
    if not speck:
        assert (decoded.second_brightness > 0).mean() == pytest.approx(float(second > 0), abs=0.3)
    for n, cluster in enumerate(signal):
        major, minor = decoded.brightness[n], decoded.second_brightness[n]
        as_one = decoded.single_misfit[n] <= 1.4 * floor
        bases, margins, left = plain_decode(cluster, far if as_one else near, major, minor)
        expected = list(plain_doubt(margins, left, near, major, decoded.variance[n]))
        assert decoded.margins[n] == pytest.approx(expected, rel=0.01, abs=1e-3)
        assert (decoded.bases[n] == bases)[margins > 0.01].all()
        assert residuals[n] == pytest.approx(left, abs=1e-4)


@pytest.mark.parametrize("value", [0, -5, 1e9])
def test_odd_signals_give_valid_bases(value):
    noise = random_noise(np.random.default_rng(2), 1)
    decoded = noise.decode(np.full((CYCLES, 4, 3), value, np.float32))
    assert decoded.bases.max() <= 3
    assert np.isfinite(decoded.margins).all()
