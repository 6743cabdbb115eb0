"""How corrected intensities hold a base that a fault leaves in doubt.

Its light can't be written, since a base caller would trust it. Instead the likeliest base's channel
holds the base's Phred quality and the other three hold -0.1. Any program sees the right channel as
the brightest, but next to no light; svm-basecall reads the quality.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from miscall.intensity.phasing import Signal, brightest, one_hot

SURE = 30
"""A base that may still have this quality is written as light."""

_MARK = np.float32(-0.1)


def as_guesses(signal: Signal, qualities: NDArray[np.uint8]) -> Signal:
    return np.where(one_hot(brightest(signal)) > 0, qualities[:, None], _MARK)


def is_guess(values: NDArray[Any]) -> NDArray[np.bool_]:
    """[cycle, cluster]"""
    marks = (values == _MARK).view(np.uint8) if values.dtype.kind == "f" else np.zeros_like(values)
    return np.asarray(marks.sum(axis=1, dtype=np.uint8) == 3)
