"""Counts over the reads that were called."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from miscall.basecall import quality
from miscall.basecall.reads import ReadBatch
from miscall.intensity.faults import Fault

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class ReadTotals:
    tiles: int = 0
    clusters: int = 0
    written: int = 0
    """Clusters whose reads were kept."""
    qualities: Counts = field(default_factory=lambda: np.zeros(quality.HIGHEST + 1, np.int64))
    """Base calls of each quality."""
    quality_sums: tuple[Counts, ...] = ()
    """For each mate, by cycle."""
    faults: tuple[Fault, ...] = ()

    def plus(self, batch: ReadBatch) -> Self:
        qualities = self.qualities.copy()
        for mate in batch.mates:
            qualities += np.bincount(mate.qualities.ravel(), minlength=len(qualities))
        sums = tuple(
            mate.qualities.sum(axis=0, dtype=np.int64) + earlier
            for mate, earlier in zip(batch.mates, self.quality_sums or (0, 0), strict=False)
        )
        return type(self)(
            self.tiles + (batch.clusters.start == 0),
            self.clusters + len(batch.clusters),
            self.written + len(batch.names),
            qualities,
            sums,
            (*self.faults, *batch.faults),
        )
