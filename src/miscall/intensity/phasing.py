"""How the strands of a cluster fall out of step, as matrices from template bases to cycles."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float32]
"""Values laid out as [cycle, channel, cluster], with the channels A, C, G, T."""

# Keeps the inverse finite in late cycles, where neighbouring bases can't be told apart.
_RIDGE = 1e-3


@dataclass(frozen=True)
class Rates:
    """Rates for each cycle, as fractions of a cluster's strands."""

    phasing: float = 0.0
    prephasing: float = 0.0
    accumulation: float = 0.0
    """The share of T dye that stays on the strand."""
    accumulation_drift: float = 0.0
    """How that leftover dye grows (or fades) in each cycle, relative to fresh signal."""


@lru_cache(maxsize=8)
def strand_lengths(cycles: int, phasing: float, prephasing: float) -> NDArray[np.float64]:
    """The share of strands [cycle, m] whose newest base is base m + 1 of the template."""
    shares = np.zeros((cycles + 1, 2 * cycles + 1))
    shares[0, 0] = 1
    step = [phasing, 1 - phasing - prephasing, prephasing]
    for cycle in range(cycles):
        shares[cycle + 1] = np.convolve(shares[cycle], step)[:-2]
    shares[shares < 1e-12] = 0  # Subnormal numbers would slow every product down.
    shares.flags.writeable = False
    return shares[1:, 1:]


def step_shares(cycles: int, rates: Rates) -> NDArray[np.float64]:
    """The share of strands [behind, in phase, ahead] in each cycle."""
    lengths = strand_lengths(cycles, rates.phasing, rates.prephasing)
    in_phase, ahead = np.diagonal(lengths), np.triu(lengths, 1).sum(axis=1)
    return np.array([1 - in_phase - ahead, in_phase, ahead])


def blur_matrices(cycles: int, rates: Rates) -> NDArray[np.float64]:
    """For each dye, the light [dye, cycle, base] that a template base gives in each cycle."""
    blur = strand_lengths(cycles, rates.phasing, rates.prephasing)[:, :cycles]
    return np.stack([blur, blur, blur, with_leftover(cycles, rates) @ blur])


def with_leftover(cycles: int, rates: Rates) -> NDArray[np.float64]:
    """From the fresh T dye of each cycle to all that glows in it."""
    age = np.subtract.outer(np.arange(cycles), np.arange(cycles))
    kept = (1 + rates.accumulation_drift) ** np.arange(cycles)
    return np.asarray(np.eye(cycles) + rates.accumulation * kept[age.clip(0)] * (age > 0))


def sharpen_matrices(cycles: int, rates: Rates) -> NDArray[np.float64]:
    """The inverse of `blur_matrices`, regularised."""
    blur = blur_matrices(cycles, rates)
    turned = blur.transpose(0, 2, 1)
    inverse = np.linalg.solve(turned @ blur + _RIDGE * np.eye(cycles), (1 + _RIDGE) * turned)
    return np.where(np.abs(inverse) < 1e-7, 0, inverse)


def across_cycles(matrices: NDArray[np.float64], signal: Signal) -> Signal:
    """Multiply each channel's cycles by that channel's matrix."""
    product: Signal = matrices.astype(np.float32) @ signal.transpose(1, 0, 2)
    return product.transpose(1, 0, 2)


def one_hot(bases: NDArray[np.uint8]) -> Signal:
    """The clean signal of bases [cycle, cluster] coded 0 to 3; other codes give no light."""
    return np.asarray(bases[:, None, :] == np.arange(4, dtype=np.uint8)[:, None], np.float32)


def brightest(signal: Signal) -> NDArray[np.uint8]:
    """The brightest channel [cycle, cluster]; several times as fast as argmax on this layout."""
    a, c, g, t = signal.transpose(1, 0, 2)
    second_pair = np.maximum(g, t) > np.maximum(a, c)
    odd = (second_pair & (t > g)) | (~second_pair & (c > a))
    bases: NDArray[np.uint8] = second_pair.view(np.uint8) * np.uint8(2) + odd.view(np.uint8)
    return bases
