import numpy as np
import pytest
from scipy.stats import multivariate_normal, special_ortho_group

from miscall.basecall.mixture import MixtureCaller

SHAPE = np.array([0.3, 0.2, 0.1, 0.05]) ** 2
SHARES = [0.4, 0.3, 0.2, 0.1]


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    covariances = [q * SHAPE @ q.T for q in special_ortho_group.rvs(4, 4, random_state=1)]
    parts = zip(np.eye(4), covariances, SHARES, strict=True)
    points = np.vstack([rng.multivariate_normal(m, c, int(10_000 * s)) for m, c, s in parts])
    return points.T[None].astype(np.float32), np.array(covariances)


def covariances_of(caller):
    return np.linalg.inv(caller.whiten[0].swapaxes(1, 2) @ caller.whiten[0]) * caller.exposure**2


def test_em_recovers_a_planted_eev_mixture_better_than_one_step(planted):
    points, covariances = planted
    one_step, converged = (MixtureCaller.train(points, None, full) for full in (False, True))
    gaps = [np.abs(covariances_of(caller) - covariances).max() for caller in (one_step, converged)]
    assert gaps[1] < min(0.005, gaps[0])
    assert converged.shares[0] == pytest.approx(SHARES, abs=0.01)
    shapes = np.linalg.eigvalsh(covariances_of(one_step))
    assert shapes == pytest.approx(np.tile(shapes[0], (4, 1)))


def test_probabilities_match_scipy(planted):
    points = planted[0][:, :, ::20]
    caller = MixtureCaller.train(points, None, converge=False)
    parts = zip(caller.means[0] * caller.exposure, covariances_of(caller), strict=True)
    joint = np.array([multivariate_normal(*part).pdf(points[0].T) for part in parts]).T
    joint *= caller.shares[0]
    expected = joint / joint.sum(axis=1, keepdims=True)
    assert caller.call(points).probabilities[:, 0] == pytest.approx(expected, abs=1e-4)
