"""The full model of one read's chemistry.

    intensity[cycle] = brightness * dyes[cycle] @ blurred_bases[cycle] + background[cycle]

`dyes` holds cross-talk and decay; the blur holds phasing, pre-phasing and T accumulation.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from miscall.intensity.guesses import is_guess
from miscall.intensity.phasing import Rates, Signal, across_cycles, blur_matrices, sharpen_matrices

_CHUNK_BASES = 50_000  # 800 kB of signal, which fits a level-2 cache


@dataclass(frozen=True)
class Chemistry:
    """The parameters of one read, scaled so that the median cluster has brightness 1."""

    dyes: NDArray[np.float64]
    """[cycle, channel, dye]"""
    background: NDArray[np.float64]
    """[cycle, channel]"""
    rates: Rates

    @cached_property
    def blur(self) -> NDArray[np.float64]:
        return blur_matrices(len(self.dyes), self.rates)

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

    @cached_property
    def channel_scale(self) -> NDArray[np.float32]:
        """[channel, 1], about 1. Channels can differ tenfold, and their noise with them."""
        lengths = np.linalg.norm(self.dyes, axis=2).mean(axis=0)[:, None] + 1e-9
        return np.asarray((lengths / lengths.max()).clip(0.1), np.float32)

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
        return across_cycles(self.sharpen, fill_with_mean(unmixed, measured(signal)))


def chunks(clusters: int, cycles: int, times: int = 1) -> list[slice]:
    """Runs of clusters whose signal stays in the processor's cache."""
    step = max(times * _CHUNK_BASES // cycles, 1) | 1  # A power of two would crowd the cache.
    return [slice(start, start + step) for start in range(0, clusters, step)]


def measured(signal: Signal) -> NDArray[np.bool_]:
    """[cycle, cluster]: false where four zeros say that the cluster was not measured."""
    return np.asarray((signal != 0).any(axis=1))


def fill_with_mean(signal: Signal, seen: NDArray[np.bool_]) -> Signal:
    """Put a cluster's mean in its unmeasured cycles, so that dephasing doesn't spread the gap."""
    if seen.all():
        return signal
    gappy = np.flatnonzero(~seen.all(axis=0))
    part, known = signal[:, :, gappy], seen[:, None, gappy]
    mean = (part * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    signal[:, :, gappy] = np.where(known, part, mean)
    return signal


def evenly_spaced(clusters: int, most: int) -> NDArray[np.intp]:
    return np.linspace(0, clusters - 1, min(most, clusters)).astype(np.intp)


def thinned(signal: Signal, about: int) -> Signal:
    return np.ascontiguousarray(signal[:, :, :: max(1, signal.shape[2] // about)])


def sample_clusters(signal: NDArray[np.number], most: int) -> Signal:
    """Evenly spaced clusters, leaving out those that were never measured.

    Guessed bases count as not measured, unless there is nothing else.
    """
    sample = signal.take(evenly_spaced(signal.shape[2], most), axis=2).astype(np.float32)
    light = sample * ~is_guess(sample)[:, None]
    sample = light if light.any() else sample
    return np.ascontiguousarray(sample[:, :, sample.any(axis=(0, 1))])
