"""The noise left in corrected intensities, and the decoder that uses it.

Dephasing makes the noise of neighbouring cycles anti-correlated, so a whole sequence can be
called better than each cycle alone. Each cluster also has its own brightness and offset, and may
hold a second template.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from miscall.basecall import _decoder
from miscall.intensity.phasing import Signal, brightest, one_hot

# A cluster is tried as two templates when one leaves this many times the usual misfit.
_MIXED_EXCESS = 1.4
# Neighbouring cycles share their noise estimate until it rests on about this many clusters.
_POOL = 300
_OTHER_NOISE = 1.8  # a ratio of variances that a few hundred clusters seldom show by chance
_RIDGE_CLUSTERS = 5  # the weight, in clusters, of a prior of white noise
# A cluster's mean residual over this many cycles is half its offset and half chance.
_OFFSET_CYCLES = 50

Matrices = NDArray[np.float64]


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

    carry: Matrices
    covariance: Matrices
    offset_covariance: NDArray[np.float64]
    floor: float
    growth: float
    far_carry: Matrices
    """[cycle, 4, 8]: a finer model, from two cycles back and one back, for doubtful clusters."""
    far_covariance: Matrices

    @cached_property
    def _kernel(self) -> Callable[..., None]:
        models = (
            (np.dstack([0 * self.carry, self.carry]), self.covariance),
            (self.far_carry, self.far_covariance),
        )
        near, far = (_kernel_tables(_precision(*m), self.offset_covariance) for m in models)
        weight = 1 / np.trace(self.covariance, axis1=1, axis2=2)
        # The misfit that a second template of brightness 1 adds: a random base has variance 3/16.
        second_variance = float(near[1][1:].mean()) * 3 / 16
        levels = (self.floor, self.growth, _MIXED_EXCESS, second_variance)
        return partial(_decoder.decode, near, far, (weight / weight.sum()).astype("f4"), *levels)

    def decode(self, corrected: Signal, residuals: Signal | None = None) -> Decoded:
        """Call every cluster; `residuals` [cluster, cycle, channel] is filled if given."""
        cycles, _, clusters = corrected.shape
        bases = np.empty((clusters, cycles), np.uint8)
        margins = np.empty((clusters, cycles), np.float32)
        fits = np.empty((clusters, 4), np.float32)
        self._kernel(corrected, fits, bases, margins, residuals)
        return Decoded(bases, margins, *fits.T)

    def with_level_of(self, corrected: Signal) -> "Noise":
        """Set `floor` and `growth` from the clusters that one template explains."""
        fits = np.empty((corrected.shape[2], 4), np.float32)
        self._kernel(corrected, fits)
        design = np.stack([np.ones(len(fits)), fits[:, 0] ** 2], axis=1)
        misfit = np.maximum(fits[:, 2].astype(np.float64), 1e-6)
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

    def refit(self, corrected: Signal) -> tuple["Noise", Decoded]:
        """Decode the clusters, and measure the noise in what is left."""
        left = np.empty((corrected.shape[2], len(corrected), 4), np.float32)
        decoded = self.decode(corrected, left)
        noise = _measure(np.ascontiguousarray(left.transpose(1, 2, 0)), decoded.variance)
        return noise.with_level_of(corrected), decoded

    def fits(self, other: "Noise") -> bool:
        """Whether each cycle's noise has the same shape in both, give or take chance."""
        ratios = np.linalg.eigvals(np.linalg.solve(self.covariance, other.covariance)).real
        furthest = np.abs(np.log(ratios.clip(1e-9) / np.median(ratios))).max()
        return bool(furthest < np.log(_OTHER_NOISE))


def rough_noise(corrected: Signal) -> Noise:
    """A start, from what the brightest channel leaves."""
    residuals = corrected - corrected.max(axis=1).mean(axis=0) * one_hot(brightest(corrected))
    return _measure(residuals, (residuals**2).mean(axis=(0, 1))).with_level_of(corrected)


def _precision(carry: Matrices, covariance: Matrices) -> Matrices:
    """The inverse covariance's blocks, in the order and with the signs of the kernel's struct."""
    inverse = np.linalg.inv(covariance)
    two, one = carry[:, :, :4], carry[:, :, 4:]

    def later(blocks: Matrices, cycles: int) -> Matrices:
        return np.roll(blocks, -cycles, axis=0)  # What wraps round is zero: nothing carries there.

    within = inverse + later(one.mT @ inverse @ one, 1) + later(two.mT @ inverse @ two, 2)
    backward, backward2 = inverse @ one - later(one.mT @ inverse @ two, 1), inverse @ two
    return np.stack([within, later(backward.mT, 1), backward, later(backward2.mT, 2), backward2])


def _offset_probes(precision: Matrices) -> Matrices:
    """[cycle, channel, offset]: the precision matrix times a constant offset."""
    return np.asarray(precision[0] - precision[1:].sum(axis=0))


def _kernel_tables(precision: Matrices, offset_covariance: Matrices) -> tuple[Signal, Signal]:
    # Turn the offsets into components with unit noise and independent spread.
    probes = _offset_probes(precision)
    root = np.linalg.cholesky(probes.sum(axis=0))
    spread, turn = np.linalg.eigh(root.T @ offset_covariance @ root)
    shapes = np.linalg.solve(root.T, turn)
    tiled, leftover = np.broadcast_to(shapes.T, probes.shape), np.linalg.inv(precision[0])
    blocks = np.array([*precision, probes @ shapes, tiled, leftover], np.float32, order="C")
    rows = np.vstack([spread.clip(0), np.diagonal(precision[0], axis1=1, axis2=2)])
    return blocks, rows.astype(np.float32, order="C")


def _measure(residuals: Signal, variance: NDArray[np.float32]) -> Noise:
    """Fit the noise's shape, mostly to the quiet clusters, whose residuals are noise alone."""
    cycles, _, clusters = residuals.shape
    relative = (variance + 1e-9) / (np.median(variance) + 1e-9)
    weights = 1 / (1 + relative**2) ** 2
    weights /= weights.sum()
    scaled = np.zeros((cycles + 2, 4, clusters), np.float32)
    scaled[2:] = residuals - residuals.mean(axis=0) * (cycles / (cycles + _OFFSET_CYCLES))
    scaled *= np.sqrt(weights)
    windows = (scaled[cycle : cycle + 3].reshape(12, -1) for cycle in range(cycles))
    moments = np.array([window @ window.T for window in windows], np.float64)
    distance = np.subtract.outer(np.arange(cycles), np.arange(cycles))
    nearness = np.exp(-0.5 * (distance / np.clip(_POOL / clusters, 0.3, 10)) ** 2)
    moments = np.tensordot(nearness / nearness.sum(axis=1, keepdims=True), moments, 1)
    usual = np.median(np.diagonal(moments, axis1=1, axis2=2)[:, 8:])
    moments += (np.clip(_RIDGE_CLUSTERS / clusters, 1e-3, 0.05) * usual + 1e-6) * np.eye(12)
    (carry, covariance), far = _regress(moments[:, 4:, 4:]), _regress(moments)
    probes = _offset_probes(_precision(*far))
    uncertainty = np.linalg.inv(probes.sum(axis=0))
    offsets = uncertainty @ np.tensordot(probes.astype(np.float32), residuals, ([0, 1], [0, 1]))
    offset_covariance = (offsets * weights) @ offsets.T - uncertainty
    return Noise(carry, covariance, offset_covariance, 0.7, 0.3, *far)


def _regress(moments: Matrices) -> tuple[Matrices, Matrices]:
    """Each cycle on those before it: the carry, and the covariance that is left."""
    carry = moments[:, -4:, :-4] @ np.linalg.inv(moments[:, :-4, :-4])
    carry[0] = carry[1:2, :, :-4] = 0
    both = np.concatenate([-carry, np.broadcast_to(np.eye(4), (len(carry), 4, 4))], axis=2)
    return carry, both @ moments @ both.mT
