"""Ns and poly-G tails by cycle and tile, which show where the instrument had no signal."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from miscall.formats.read_names import Tile

CYCLES = 1000


@dataclass(frozen=True)
class Survey:
    # By [reads that reach it, their Ns, tails of G that start there][read][cycle].
    cycles: NDArray[np.int64] = field(default_factory=lambda: np.zeros((3, 2, CYCLES), np.int64))
    bases: Counter[Tile] = field(default_factory=Counter)
    no_calls: Counter[Tile] = field(default_factory=Counter)

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(
            self.cycles + other.cycles, self.bases + other.bases, self.no_calls + other.no_calls
        )
