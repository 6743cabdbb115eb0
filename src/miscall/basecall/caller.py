"""What the three methods have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from miscall.intensity.phasing import Signal

Bases = NDArray[np.uint8]
"""Base codes [cluster, cycle]."""


@dataclass(frozen=True)
class Calls:
    bases: Bases
    scores: NDArray[np.uint8]
    """How sure each call is: see `miscall.basecall.quality`."""
    probabilities: NDArray[np.float32] | None = None
    """[cluster, cycle, base], from the mixture only."""
    ceilings: NDArray[np.uint8] | None = None
    """The highest quality that the tile's faults allow each call."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        chances = [part.probabilities for part in parts if part.probabilities is not None]
        limited = any(part.ceilings is not None for part in parts)
        return cls(
            np.concatenate([part.bases for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate(chances) if chances else None,
            np.concatenate([part.all_ceilings for part in parts]) if limited else None,
        )

    @property
    def all_ceilings(self) -> NDArray[np.uint8]:
        return np.full_like(self.scores, 255) if self.ceilings is None else self.ceilings

    def qualities(self, table: NDArray[np.uint8]) -> NDArray[np.uint8]:
        stated = np.frombuffer(self.scores.tobytes().translate(table.tobytes()), np.uint8)
        stated = stated.reshape(self.scores.shape)
        if self.ceilings is None:
            return stated
        # Ceilings round down to a quality of the table, so that no quality is too rare to check.
        levels = np.zeros(256, np.uint8)
        levels[table] = table
        return np.minimum(stated, np.maximum.accumulate(levels.clip(table.min()))[self.ceilings])


class Caller(Protocol):
    """Calls one read of the structure. A dataclass, whose fields are stored in the model."""

    def for_tile(self, sample: Signal) -> Self:
        """This caller, adjusted to the exposure of the tile that `sample` comes from."""

    def call(self, signal: Signal) -> Calls: ...

    @classmethod
    def from_stored(cls, stored: dict[str, Any], cycles: int) -> Self: ...


def exposure(sample: Signal) -> float:
    """The typical level of the brightest channel."""
    lit = sample.max(axis=1)
    return max(float(np.median(lit[lit != 0])), 1e-6) if lit.any() else 1.0


def stored_exposure(value: Any) -> float:
    if (level := float(stored_array(value))) < 1e-7:
        raise ValueError("the exposure is impossible")
    return level


def stored_array(value: Any, *shape: int) -> NDArray[np.float64]:
    array = np.array(value, np.float64)
    if array.shape != shape or not (np.abs(array) < 1e12).all():
        raise ValueError("a table has the wrong size, or an impossible number")
    return array
