"""The noise left in corrected intensities, and the decoder that uses it.

Dephasing makes the noise of neighbouring cycles anti-correlated, so a whole sequence can be
called better than each cycle alone. Each cluster also has its own brightness and offset, and may
hold a second template.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from miscall.basecall import _decoder
from miscall.intensity.phasing import Signal, brightest, one_hot

# A cluster is tried as two templates when one leaves this many times the usual misfit.
_MIXED_EXCESS = 1.4
_ROUNDS = 2  # the noise estimate settles in two
# Neighbouring cycles share their noise estimate until it rests on about this many clusters.
_POOL = 300


@dataclass(frozen=True)
class Decoded:
    bases: NDArray[np.uint8]
    """[cluster, cycle]"""
    margins: NDArray[np.float32]
    """[cluster, cycle]: the log odds of the best sequence against the best with another base."""
    brightness: NDArray[np.float32]
    second_brightness: NDArray[np.float32]
    single_misfit: NDArray[np.float32]
    variance: NDArray[np.float32]


@dataclass(frozen=True)
class Noise:
    """noise[cycle] = carry[cycle] @ noise[cycle - 1] + a new part with `covariance[cycle]`.

    A cluster of brightness b has `floor + growth * b**2` times that variance, and an offset in
    each channel, the same in all cycles, with `offset_covariance`.
    """

    carry: NDArray[np.float64]
    covariance: NDArray[np.float64]
    offset_covariance: NDArray[np.float64]
    floor: float
    growth: float

    @cached_property
    def _precision(self) -> NDArray[np.float64]:
        """The inverse covariance's blocks: within a cycle, to the next, to the previous."""
        inverse = np.linalg.inv(self.covariance)
        backward = inverse @ self.carry
        forward = np.roll(backward.transpose(0, 2, 1), -1, axis=0)
        return np.stack([inverse + forward @ np.roll(self.carry, -1, axis=0), forward, backward])

    @cached_property
    def offset_probes(self) -> NDArray[np.float64]:
        """[cycle, channel, offset]: the precision matrix times a constant offset."""
        within, forward, backward = self._precision
        probes: NDArray[np.float64] = within - forward - backward
        return probes

    @cached_property
    def _tables(self) -> tuple[NDArray[np.float32], ...]:
        # Turn the offsets into components with unit noise and independent spread.
        root = np.linalg.cholesky(self.offset_probes.sum(axis=0))
        spread, turn = np.linalg.eigh(root.T @ self.offset_covariance @ root)
        shapes = np.linalg.solve(root.T, turn)
        cycles = len(self.carry)
        blocks = [*self._precision, self.offset_probes @ shapes, np.tile(shapes.T, (cycles, 1, 1))]
        weight = 1 / np.trace(self.covariance, axis1=1, axis2=2)
        diagonal = np.diagonal(self._precision[0], axis1=1, axis2=2)
        tables = (blocks, diagonal, weight / weight.sum(), spread.clip(0))
        return tuple(np.ascontiguousarray(table, np.float32) for table in tables)

    def decode(self, corrected: Signal, residuals: Signal | None = None) -> Decoded:
        """Call every cluster; `residuals` [cluster, cycle, channel] is filled if given."""
        cycles, _, clusters = corrected.shape
        bases = np.empty((clusters, cycles), np.uint8)
        margins = np.empty((clusters, cycles), np.float32)
        fits = np.empty((clusters, 4), np.float32)
        blocks, diagonal, weight, spread = self._tables
        # The misfit that a second template of brightness 1 adds: a random base has variance 3/16.
        second_variance = float(diagonal.mean()) * 3 / 16
        levels = (self.floor, self.growth, _MIXED_EXCESS, second_variance)
        _decoder.decode(
            corrected, blocks, diagonal, weight, spread, *levels, bases, margins, fits, residuals
        )
        return Decoded(bases, margins, *fits.T)

    def with_level_of(self, decoded: Decoded) -> "Noise":
        """Set `floor` and `growth` from the clusters that one template explains."""
        design = np.stack([np.ones_like(decoded.brightness), decoded.brightness**2], axis=1)
        misfit = np.maximum(decoded.single_misfit.astype(np.float64), 1e-6)
        levels = np.array([self.floor, self.growth])
        levels *= np.quantile(misfit / (design @ levels), 0.3)
        for _ in range(5):
            usual = design @ levels
            weights = 1 / (1 + (np.log(misfit / usual) / 0.3) ** 2) ** 2 / usual**2
            ridge = np.diag(2 / levels**2)
            gram = (design.T * weights) @ design + ridge
            fitted = np.linalg.solve(gram, design.T @ (weights * misfit) + ridge @ levels)
            levels = np.maximum(fitted, 0.3 * levels)
        return replace(self, floor=float(levels[0]), growth=float(levels[1]))


def fit_noise(corrected: Signal) -> Noise:
    """Alternate between decoding the clusters and measuring what is left."""
    cycles, _, clusters = corrected.shape
    residuals = corrected - corrected.max(axis=1).mean(axis=0) * one_hot(brightest(corrected))
    noise = _measure(residuals, (residuals**2).mean(axis=(0, 1)))
    noise = noise.with_level_of(noise.decode(corrected))
    for _ in range(_ROUNDS):
        left = np.empty((clusters, cycles, 4), np.float32)
        decoded = noise.decode(corrected, left)
        noise = _measure(np.ascontiguousarray(left.transpose(1, 2, 0)), decoded.variance)
        noise = noise.with_level_of(noise.decode(corrected))
    return noise


def _measure(residuals: Signal, variance: NDArray[np.float32]) -> Noise:
    """Fit the noise's shape, mostly to the quiet clusters, whose residuals are noise alone."""
    cycles, _, clusters = residuals.shape
    relative = (variance + 1e-9) / (np.median(variance) + 1e-9)
    weights = 1 / (1 + relative**2) ** 2
    weights /= weights.sum()
    centred = residuals - residuals.mean(axis=0) * (cycles / (cycles + 50))
    pairs = np.concatenate([np.roll(centred, 1, axis=0), centred], axis=1)
    pairs[0, :4] = pairs[0, 4:] * 0
    moments = ((pairs * weights) @ pairs.transpose(0, 2, 1)).astype(np.float64)
    distance = np.subtract.outer(np.arange(cycles), np.arange(cycles))
    nearness = np.exp(-0.5 * (distance / np.clip(_POOL / clusters, 0.3, 10)) ** 2)
    moments = np.tensordot(nearness / nearness.sum(axis=1, keepdims=True), moments, 1)
    moments += (0.02 * np.median(np.diagonal(moments, axis1=1, axis2=2)) + 1e-6) * np.eye(8)
    carry = moments[:, 4:, :4] @ np.linalg.inv(moments[:, :4, :4])
    carry[0] = 0
    covariance = moments[:, 4:, 4:] - carry @ moments[:, :4, 4:]
    noise = Noise(carry, covariance, np.zeros((4, 4)), 0.7, 0.3)
    uncertainty = np.linalg.inv(noise.offset_probes.sum(axis=0))
    offsets = uncertainty @ np.tensordot(noise.offset_probes, residuals, ([0, 1], [0, 1]))
    return replace(noise, offset_covariance=(offsets * weights) @ offsets.T - uncertainty)
