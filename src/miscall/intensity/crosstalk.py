"""The directions of the four dyes, read from the two arms of each channel pair's scatter plot."""

import numpy as np
from numpy.typing import NDArray

from miscall.intensity.phasing import Signal

# Where a pair shows one arm only (a library without C, say), the other is put this far from it.
# An arm along an axis may be corrected already, and its partner then lies further off.
_USUAL_GAP, _WIDE_GAP = 0.8, 1.4
_NARROWEST_GAP = 0.28  # radians; closer arms are the noise of one dye
EARLY_CYCLES = 8  # phasing has blurred a few percent by then
# The two dyes of a pair are 0.6 to 1 rad apart in raw data, on average, and 1.57 when corrected.
RAW_GAP, _CORRECTED_GAP = 1.2, 1.3
_FEWEST_POINTS = 40  # ten for each dye


def dye_matrix(angles: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rolexa's block-diagonal matrices [..., channel, dye] for angles [..., dye]."""
    matrix = np.zeros((*angles.shape, 4))
    for dye in range(4):
        first = dye - dye % 2
        matrix[..., first, dye] = np.cos(angles[..., dye])
        matrix[..., first + 1, dye] = np.sin(angles[..., dye])
    return matrix


def dye_angles(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """The angle of each dye from its pair's first channel, for matrices [..., channel, dye]."""
    dyes = np.arange(4)
    first = dyes - dyes % 2
    return np.arctan2(matrix[..., first + 1, dyes], matrix[..., first, dyes])


def measure_arms(signal: Signal) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The angle and the length of each dye's arm, over all the cycles given."""
    points = signal.transpose(1, 0, 2).reshape(4, -1).astype(np.float64)
    points = points[:, points.any(axis=0)]
    arms = [_pair_arms(points[first], points[first + 1]) for first in (0, 2)]
    angles, lengths = np.concatenate(arms, axis=1)
    return angles, np.maximum(lengths, 0.1 * lengths.max())


def early_arms(signal: Signal) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The arms in the first measured cycles of a read, before phasing bends them."""
    return measure_arms(signal[np.flatnonzero(signal.any(axis=(1, 2)))[:EARLY_CYCLES]])


def looks_corrected(signal: Signal) -> bool | None:
    """Whether the dyes already lie along their own channels; None if the data can't tell."""
    angles, _ = early_arms(signal)
    gap = (angles[1] - angles[0] + angles[3] - angles[2]) / 2
    if signal[:EARLY_CYCLES, 0].size < _FEWEST_POINTS or RAW_GAP < gap < _CORRECTED_GAP:
        return None
    return bool(gap > RAW_GAP)


def _pair_arms(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """[angle or length, dye] by two-medians clustering of the bright points' angles."""
    radius = np.hypot(first, second)
    lit = (first + second > 0) & (radius > 0)
    if not lit.any():
        return np.array([[0, np.pi / 2], [1e-3, 1e-3]])
    bright = lit & (radius >= min(0.4 * np.quantile(radius[lit], 0.95), radius[lit].max()))
    radius, angle = radius[bright], np.arctan2(second[bright], first[bright])
    centres = np.quantile(angle, [0.03, 0.97])
    for _ in range(6):
        if centres[1] - centres[0] < _NARROWEST_GAP:
            lone = float(np.median(angle))
            gap = _WIDE_GAP if abs(np.sin(2 * lone)) < 0.3 else _USUAL_GAP
            start = lone if lone < 1.1 else lone - gap
            return np.array([[start, start + gap], [np.median(radius)] * 2])
        upper = angle > centres.mean()
        centres = np.array([np.median(angle[~upper]), np.median(angle[upper])])
    return np.array([centres, [np.median(radius[~upper]), np.median(radius[upper])]])
