"""Rolexa's estimates of cross-talk and dephasing (Rougemont et al. 2008)."""

import numpy as np
from numpy.typing import NDArray

from miscall.intensity.crosstalk import measure_arms
from miscall.intensity.phasing import Rates, Signal, sharpen_matrices

# Zero correlation holds along a whole curve of angle pairs, so the search stays near the arms.
_NUDGES = np.linspace(-0.04, 0.04, 17)
_NUDGE_COST = 100.0  # the widest nudge must remove a correlation of 0.4
_POINTS_FOR_ARMS = 1000  # small tiles pool cycles to reach this
_HIGHEST_RATE = 0.1  # five times Rolexa's default


def fit_angles(signal: Signal) -> NDArray[np.float64]:
    """The dye angles [cycle, dye] that leave each channel pair least correlated."""
    cycles, _, clusters = signal.shape
    reach = _POINTS_FOR_ARMS // (2 * max(clusters, 1))
    angles = np.empty((cycles, 4))
    for cycle in range(cycles):
        nearby = signal[max(cycle - reach, 0) : cycle + reach + 1]
        arms, _ = measure_arms(nearby)
        points = nearby.transpose(1, 0, 2).reshape(4, -1).astype(np.float64)
        points -= points.mean(axis=1, keepdims=True)
        for pair in (slice(0, 2), slice(2, 4)):
            angles[cycle, pair] = _decorrelate(points[pair] @ points[pair].T, arms[pair])
    return angles


def _decorrelate(scatter: NDArray[np.float64], arms: NDArray[np.float64]) -> NDArray[np.float64]:
    theta, phi = arms[:, None] + _NUDGES
    # The rows of the inverse matrix, up to a scale that a correlation ignores.
    first = np.stack([np.sin(phi), -np.cos(phi)], axis=1)
    second = np.stack([-np.sin(theta), np.cos(theta)], axis=1)
    variances = np.outer(*(((rows @ scatter) * rows).sum(axis=1) for rows in (second, first)))
    cost = (second @ scatter @ first.T) ** 2 / (variances + 1e-12)
    cost += _NUDGE_COST * np.add.outer(_NUDGES**2, _NUDGES**2)
    row, column = np.unravel_index(cost.argmin(), cost.shape)
    return np.array([theta[row], phi[column]])


def fit_dephasing(signal: Signal) -> Rates:
    """The failure rate q that leaves neighbouring cycles least correlated."""
    centred = (signal - signal.mean(axis=2, keepdims=True)).transpose(1, 0, 2).astype(np.float64)
    scatter = centred @ centred.transpose(0, 2, 1)

    def cost(rate: float) -> float:
        inverse = sharpen_matrices(len(signal), Rates(rate))[0]
        left = inverse @ scatter
        variance = (left * inverse).sum(axis=2) + 1e-12
        covariance = (left[:, :-1] * inverse[1:]).sum(axis=2)
        return float((covariance**2 / (variance[:, :-1] * variance[:, 1:])).sum())

    # The cost has false minima at high rates, so a grid comes before any descent.
    coarse = min([0.0, *np.geomspace(5e-4, _HIGHEST_RATE, 14)], key=cost)
    return Rates(float(min(coarse * np.geomspace(0.7, 1.4, 15), key=cost)))
