"""Rolexa (Rougemont et al. 2008): four Gaussians for each cycle, with one shape and volume."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from miscall.basecall.auto import stored_chemistry
from miscall.basecall.caller import Calls, exposure, stored_array, stored_exposure
from miscall.basecall.quality import to_scores
from miscall.intensity.chemistry import Chemistry, measured
from miscall.intensity.fitting import adapt
from miscall.intensity.phasing import Signal, brightest, one_hot

_MOST_STEPS = 200  # a guard: EM settles long before
_CONVERGED = 1e-5  # mean change of a probability; too small to alter a quality
# The weight, in clusters, of the whole read's Gaussian as a prior for each cycle's.
_POOLED_WEIGHT = 10


@dataclass(frozen=True)
class MixtureCaller:
    chemistry: Chemistry | None
    """For raw input: the mixture needs corrected intensities."""
    exposure: float
    shares: NDArray[np.float64]
    """[cycle, base]"""
    means: NDArray[np.float64]
    """[cycle, base, channel]"""
    whiten: NDArray[np.float64]
    """[cycle, base, axis, channel]: each Gaussian's axes, divided by their shared lengths."""

    @classmethod
    def train(cls, signal: Signal, chemistry: Chemistry | None, converge: bool) -> Self:
        """One M step from the brightest channel, or with `converge` the whole EM algorithm."""
        level = 1.0 if chemistry else exposure(signal)
        points = chemistry.correct(signal) if chemistry else signal / np.float32(level)
        seen = measured(signal)[:, None, :]
        members = one_hot(brightest(points))
        for _ in range(_MOST_STEPS):
            caller = cls(chemistry, level, *maximise(points, members * seen))
            if not converge:
                break
            previous, members = members, caller.expect(points)
            if np.abs(members - previous).mean() < _CONVERGED:
                break
        return caller

    def expect(self, points: Signal) -> Signal:
        """The probability [cycle, base, cluster] of each base. All have the same determinant."""
        scores = np.empty(points.shape, np.float32)
        for base in range(4):
            centred = points - self.means[:, base, :, None].astype(np.float32)
            whitened = self.whiten[:, base].astype(np.float32) @ centred
            scores[:, base] = np.log(self.shares[:, base, None]) - 0.5 * (whitened**2).sum(axis=1)
        weights = np.exp((scores - scores.max(axis=1, keepdims=True)).clip(-40))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def for_tile(self, sample: Signal) -> Self:
        if self.chemistry:
            return replace(self, chemistry=adapt(self.chemistry, sample))
        return replace(self, exposure=exposure(sample))

    def call(self, signal: Signal) -> Calls:
        points = self.chemistry.correct(signal) if self.chemistry else signal
        chances = self.expect(points / np.float32(self.exposure))
        chances = np.where(measured(signal)[:, None, :], chances, np.float32(0.25))
        bases = brightest(chances)
        odds = chances.max(axis=1) / (chances * (1 - one_hot(bases))).sum(axis=1)
        return Calls(bases.T, to_scores(np.log(odds.T)), chances.transpose(2, 0, 1))

    @classmethod
    def from_stored(cls, stored: dict[str, Any], cycles: int) -> Self:
        shares = stored_array(stored["shares"], cycles, 4)
        if shares.min() <= 0:
            raise ValueError("a share is impossible")
        return cls(
            stored_chemistry(stored["chemistry"], cycles) if stored["chemistry"] else None,
            stored_exposure(stored["exposure"]),
            shares,
            stored_array(stored["means"], cycles, 4, 4),
            stored_array(stored["whiten"], cycles, 4, 4, 4),
        )


def maximise(
    points: Signal, members: Signal
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """The M step of mclust's EEV model: shares, means and whitening matrices."""
    padded = np.concatenate([points, np.ones_like(points[:, :1])], axis=1)
    moments = np.stack(
        [(padded * members[:, base, None]) @ padded.transpose(0, 2, 1) for base in range(4)], axis=1
    ).astype(np.float64)
    ideal = np.hstack([np.eye(4), np.ones((4, 1))])
    pooled = moments.sum(axis=0) + ideal[:, :, None] * ideal[:, None, :] + np.diag([0.01] * 4 + [0])
    moments += _POOLED_WEIGHT * pooled / pooled[:, 4:, 4:]
    counts = moments[:, :, 4, 4]
    means = moments[:, :, :4, 4] / counts[:, :, None]
    scatter = moments[:, :, :4, :4] - means[:, :, :, None] * moments[:, :, None, 4, :4]
    spreads, axes = np.linalg.eigh(scatter)
    total = counts.sum(axis=1, keepdims=True)
    shape = np.maximum(spreads.sum(axis=1) / total, 1e-8)
    return counts / total, means, axes.swapaxes(2, 3) / np.sqrt(shape)[:, None, :, None]
