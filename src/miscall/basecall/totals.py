"""Counts over the reads that were called."""

from dataclasses import dataclass, field

import numpy as np

from miscall.basecall import quality
from miscall.basecall.evaluation import Counts
from miscall.basecall.reads import ReadBatch
from miscall.intensity.faults import Fault


@dataclass
class ReadTotals:
    tiles: int = 0
    clusters: int = 0
    written: int = 0
    """Clusters whose reads were kept."""
    failed_filter: int = 0
    placed: int | None = None
    """Reads in --placed-bam."""
    qualities: Counts = field(default_factory=lambda: np.zeros(quality.HIGHEST + 1, np.int64))
    """Base calls of each quality."""
    quality_sums: tuple[Counts, ...] = ()
    """For each mate, by cycle."""
    faults: list[Fault] = field(default_factory=list)

    def add(self, batch: ReadBatch) -> None:
        self.tiles += batch.clusters.start == 0
        self.clusters += len(batch.clusters)
        self.written += len(batch.names)
        self.faults += batch.faults
        for mate in batch.mates:
            self.qualities += np.bincount(mate.qualities.ravel(), minlength=len(self.qualities))
        self.quality_sums = tuple(
            mate.qualities.sum(axis=0, dtype=np.int64) + earlier
            for mate, earlier in zip(batch.mates, self.quality_sums or (0, 0), strict=False)
        )
