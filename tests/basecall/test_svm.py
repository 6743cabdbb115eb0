import numpy as np
import pytest
from scipy.stats import norm

from miscall.basecall.svm import SvmCaller
from miscall.errors import DataError


def trained(signal, labels, degree=1):
    half = len(labels) // 2
    caller = SvmCaller.train(signal[:, :, :half], labels[:half], degree, seed=0)
    return caller.calibrate(signal[:, :, half:], labels[half:])


def random_signal(cycles=5):
    return np.random.default_rng(0).standard_normal((cycles, 4, 2400), np.float32)


@pytest.mark.parametrize(("shift", "learnable"), [(-1, True), (1, True), (2, False)])
def test_a_machine_sees_exactly_three_cycles(shift, learnable):
    signal = random_signal()
    labels = np.roll(signal, shift, axis=0).argmax(axis=1).T.astype(np.uint8)
    right = (trained(signal, labels).call(signal).bases == labels)[:, 2].mean()
    assert right > 0.9 if learnable else right < 0.35


def test_a_polynomial_learns_what_a_plane_cannot():
    signal = random_signal(1)
    labels = np.abs(signal).argmax(axis=1).T.astype(np.uint8)
    linear, square = (
        (trained(signal, labels, d).call(signal).bases == labels).mean() for d in (1, 2)
    )
    assert linear < 0.5 < 0.85 < square


def test_scores_follow_the_papers_formula():
    signal = random_signal(1)
    noisy = signal + np.random.default_rng(1).normal(0, 0.5, signal.shape)
    labels = noisy.argmax(axis=1).T.astype(np.uint8)
    caller = trained(signal, labels)
    distances = (caller.weights[0, :, 5:9] @ signal[0] / caller.exposure).T + caller.weights[
        0, :, 0
    ]
    tested = [distances[1200:][labels[1200:, 0] == base] for base in range(4)]
    assert caller.means[0] == pytest.approx(np.array([d.mean(axis=0) for d in tested]), abs=0.01)
    calls = caller.call(signal)
    for d, base, score in zip(distances[:50], calls.bases[:, 0], calls.scores[:, 0], strict=False):
        p = caller.confusion[0, base] * norm.cdf(d, tested[base].mean(0), tested[base].std(0))
        wrong = 1 - p[base] / p.sum()
        assert score == pytest.approx(max(20 * np.log10((1 - wrong) / wrong), 1), abs=1.5)


def test_a_base_without_examples_is_refused():
    with pytest.raises(DataError, match="no training read has a T"):
        trained(random_signal(), np.arange(12_000, dtype=np.uint8).reshape(-1, 5) % 3)
