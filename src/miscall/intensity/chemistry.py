"""The full model of one read's chemistry, fitted to the clusters' own calls.

    intensity[cycle] = brightness * dyes[cycle] @ blurred_bases[cycle] + background[cycle]

`dyes` holds cross-talk and decay; the blur holds phasing, pre-phasing and T accumulation.
"""

from dataclasses import astuple, dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from miscall.intensity.crosstalk import dye_matrix, early_arms
from miscall.intensity.phasing import (
    Rates,
    Signal,
    across_cycles,
    blur_matrices,
    brightest,
    one_hot,
    sharpen_matrices,
)

FIT_CLUSTERS = 4000
"""More clusters than this hardly improve the fit."""

FEWEST_BASES_FOR_RATES = 200
FEWEST_CYCLES_FOR_RATES = 3

_ROUNDS = 6
_FLOOR_REACH = 10
_CHUNK_BASES = 50_000
_LOWEST_RATES = (0.0, 0.0, 0.0, -0.2)
_HIGHEST_RATES = (0.1, 0.1, 0.2, 0.03)
_RATE_PRECISION = np.diag([1e3, 1e3, 1e3, 3e4])
# A cycle's dyes are pulled toward the neighbouring cycles', or toward a trained model's,
# as strongly as this many clusters would pull them.
_NEIGHBOUR_PULL = 8.0
_MODEL_PULL = 200.0


@dataclass(frozen=True)
class Chemistry:
    """The parameters of one read, scaled so that the average cluster has brightness 1."""

    dyes: NDArray[np.float64]
    """[cycle, channel, dye]"""
    background: NDArray[np.float64]
    """[cycle, channel]"""
    rates: Rates

    @cached_property
    def sharpen(self) -> NDArray[np.float64]:
        return sharpen_matrices(len(self.dyes), self.rates)

    @cached_property
    def unmix(self) -> NDArray[np.float32]:
        return np.linalg.pinv(self.dyes, rcond=1e-3).astype(np.float32)

    @property
    def strength(self) -> NDArray[np.float64]:
        """The mean length of the four dyes in each cycle."""
        lengths: NDArray[np.float64] = np.linalg.norm(self.dyes, axis=1).mean(axis=1)
        return lengths

    @property
    def decay(self) -> float:
        """The share of the signal lost in each cycle, from medians of the read's two halves."""
        logs = np.log(np.maximum(self.strength, 1e-9))
        half = len(logs) // 2
        slope = np.median(logs[-half:] - logs[:half]) / (len(logs) - half) if half else 0
        return float(-np.expm1(slope))

    def correct(self, signal: Signal) -> Signal:
        """Each base's own signal: about the cluster's brightness in its channel, else 0."""
        unmixed = self.unmix @ (signal - self.background[:, :, None].astype(np.float32))
        return across_cycles(self.sharpen, fill_gaps(unmixed, measured(signal)))


def chunks(clusters: int, cycles: int) -> list[slice]:
    """Runs of clusters whose signal stays in the processor's cache."""
    step = max(_CHUNK_BASES // cycles, 1) | 1  # A power of two would crowd a few cache sets.
    return [slice(start, start + step) for start in range(0, clusters, step)]


def measured(signal: Signal) -> NDArray[np.bool_]:
    """[cycle, cluster]: false where four zeros say that the cluster was not measured."""
    return np.asarray((signal != 0).any(axis=1))


def fill_gaps(signal: Signal, seen: NDArray[np.bool_]) -> Signal:
    """Put a cluster's mean in its unmeasured cycles, so that dephasing doesn't spread the gap."""
    gappy = np.flatnonzero(~seen.all(axis=0))
    part, known = signal[:, :, gappy], seen[:, None, gappy]
    mean = (part * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    signal[:, :, gappy] = np.where(known, part, mean)
    return signal


def sample_clusters(signal: NDArray[np.number], most: int) -> Signal:
    """Evenly spaced clusters, leaving out those that were never measured."""
    clusters = signal.shape[2]
    chosen = np.linspace(0, clusters - 1, min(most, clusters)).astype(np.intp)
    sample = signal.take(chosen, axis=2).astype(np.float32)
    return np.ascontiguousarray(sample[:, :, sample.any(axis=(0, 1))])


def shows_rates(signal: Signal) -> bool:
    """Whether there are enough cycles and clusters to estimate phasing."""
    enough_bases = measured(signal).sum() >= FEWEST_BASES_FOR_RATES
    return len(signal) >= FEWEST_CYCLES_FOR_RATES and bool(enough_bases)


def fit_chemistry(signal: Signal) -> Chemistry:
    """Alternate between calling the bases and fitting the model to those calls."""
    angles, lengths = early_arms(signal)
    cycles = len(signal)
    dyes = np.tile(dye_matrix(angles) * lengths, (cycles, 1, 1))
    chemistry = Chemistry(dyes, np.zeros((cycles, 4)), Rates())
    if signal.shape[2] == 0:
        return chemistry
    fit_rates = shows_rates(signal)
    # The early rounds only have to get close, which a few clusters do.
    few = np.ascontiguousarray(signal[:, :, :: max(1, signal.shape[2] // 1000)])
    for turn in range(_ROUNDS):
        part = signal if turn >= _ROUNDS - 2 else few
        corrected = chemistry.correct(part)
        if turn == 0:
            corrected -= _floor(corrected)
        chemistry = _refit(chemistry, part, corrected, brightest(corrected), fit_rates)
    return chemistry


def _floor(unmixed: Signal) -> Signal:
    """The level of each channel's dark clusters: leftover dye would win every late cycle.

    It is taken over many cycles, since all the clusters of an amplicon light up together.
    """
    some = unmixed[:, :, :: max(1, unmixed.shape[2] // 100)]
    cycles = np.arange(len(unmixed))
    windows = (some[max(cycle - _FLOOR_REACH, 0) : cycle + _FLOOR_REACH] for cycle in cycles)
    floor = np.array([np.quantile(window, 0.25, axis=(0, 2)) for window in windows])
    return np.asarray(floor * np.minimum(1, cycles / _FLOOR_REACH)[:, None], np.float32)[:, :, None]


def _refit(
    chemistry: Chemistry, signal: Signal, corrected: Signal, bases: NDArray[np.uint8], rates: bool
) -> Chemistry:
    """One round of the fit, given the bases."""
    clean, weights = _scaled_bases(corrected, bases, measured(signal))
    if rates:
        chemistry = replace(
            chemistry, rates=_improve_rates(chemistry.rates, signal, clean, weights)
        )
    fitted = _CycleRegression(chemistry.rates, clean, weights).fit(signal)
    return Chemistry(fitted[:, :, :4], fitted[:, :, 4], chemistry.rates)


def adapt(chemistry: Chemistry, signal: Signal) -> Chemistry:
    """Follow one tile's own exposure and focus in each cycle, starting from a trained model."""
    if signal.shape[2] == 0:
        return chemistry
    corrected = chemistry.correct(signal)
    bases = brightest(corrected)
    clean, weights = _scaled_bases(corrected, bases, measured(signal))
    exposure = max(float(corrected.max(axis=1).mean()), 1e-6)
    prior = np.concatenate([chemistry.dyes * exposure, chemistry.background[:, :, None]], axis=2)
    fitted = _CycleRegression(chemistry.rates, clean, weights).fit_near(signal, prior, _MODEL_PULL)
    return Chemistry(fitted[:, :, :4], fitted[:, :, 4], chemistry.rates)


def _scaled_bases(
    corrected: Signal, bases: NDArray[np.uint8], seen: NDArray[np.bool_]
) -> tuple[Signal, Signal]:
    """The clean signal of the calls, and weights that keep mixed clusters out of the fit."""
    clean = one_hot(bases)
    cycles = len(clean)
    brightness = np.maximum(np.einsum("ckn,ckn->n", corrected, clean) / cycles, 1e-6)
    residual = corrected - brightness * clean
    brightness /= brightness.mean()
    misfit = np.einsum("ckn,ckn->n", residual, residual) / np.maximum(brightness, 0.05) + 1e-9
    weights = 1 / (1 + (misfit / np.median(misfit)) ** 2) / np.maximum(brightness, 0.3)
    return clean * brightness, (weights / weights.mean()) * seen[:, None, :]


class _CycleRegression:
    """Weighted least squares, in each cycle, on the blurred bases and a constant."""

    def __init__(self, rates: Rates, clean: Signal, weights: Signal) -> None:
        cycles, _, clusters = clean.shape
        self.design = np.ones((cycles, 5, clusters), np.float32)
        self.design[:, :4] = across_cycles(blur_matrices(cycles, rates), clean)
        self._weighted = self.design * weights
        self._gram = self._moments(self.design)
        distance = np.abs(np.subtract.outer(np.arange(cycles), np.arange(cycles)))
        width = np.clip(400 / clusters, 1.5, 12)
        self._nearness = np.exp(-0.5 * (distance / width) ** 2) + 1e-3 / (1 + distance)

    def _moments(self, target: Signal) -> NDArray[np.float64]:
        return (self._weighted @ target.transpose(0, 2, 1)).astype(np.float64)

    def fit(self, target: Signal) -> NDArray[np.float64]:
        """Coefficients [cycle, channel, regressor], steadied by the neighbouring cycles."""
        gram = np.tensordot(self._nearness, self._gram, 1) + 1e-6 * np.eye(5)
        # The bases sum to the brightness, so only its spread tells background from signal.
        gram[:, 4, 4] *= 1.02
        pooled = np.linalg.solve(gram, np.tensordot(self._nearness, self._moments(target), 1))
        return self.fit_near(target, pooled.transpose(0, 2, 1), _NEIGHBOUR_PULL)

    def fit_near(
        self, target: Signal, prior: NDArray[np.float64], pull: float
    ) -> NDArray[np.float64]:
        ridge = pull * np.diag([0.25, 0.25, 0.25, 0.25, 1])
        moments = self._moments(target) + ridge @ prior.transpose(0, 2, 1)
        return np.linalg.solve(self._gram + ridge, moments).transpose(0, 2, 1)

    def residual(self, target: Signal) -> Signal:
        left: Signal = target - self.fit(target).astype(np.float32) @ self.design
        return left


def _improve_rates(rates: Rates, signal: Signal, clean: Signal, weights: Signal) -> Rates:
    """A Gauss-Newton step on what the dyes and the background can't explain."""
    cycles = len(signal)
    regression = _CycleRegression(rates, clean, weights)
    dyes = regression.fit(signal)[:, :, :4].astype(np.float32)
    unmix = np.linalg.pinv(dyes, rcond=1e-3)
    residual = unmix @ regression.residual(signal)
    variance = (residual**2 * weights).mean(axis=(1, 2), keepdims=True)
    scale = np.sqrt(weights / (variance + 1e-6))
    now, blur, step = np.array(astuple(rates)), blur_matrices(cycles, rates), 1e-4
    slopes = np.empty((4, signal.size), np.float32)
    for slope, nudge in zip(slopes, step * np.eye(4), strict=True):
        change = (blur_matrices(cycles, Rates(*(now + nudge))) - blur) / step
        slope[:] = (
            unmix @ regression.residual(dyes @ across_cycles(change, clean)) * scale
        ).ravel()
    pull = slopes @ (residual * scale).ravel() - _RATE_PRECISION @ now
    moved = now + np.linalg.solve(slopes @ slopes.T + _RATE_PRECISION, pull)
    return Rates(*np.clip(moved, _LOWEST_RATES, _HIGHEST_RATES).tolist())
