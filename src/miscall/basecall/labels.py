"""The true bases of training clusters, as far as a reference can tell them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from miscall.basecall.caller import Bases, Calls
from miscall.basecall.placement import Placer
from miscall.formats.bases import N

_SURE = 60
"""A score at which a call is wrong about once in a thousand."""
_SURE_MISMATCHES = 3  # chance gives a read one or two; an indel gives many
_VARIANT_READS, _VARIANT_SHARE = 2, 0.2  # below a heterozygote, above any error rate


@dataclass(frozen=True)
class Labels:
    bases: Bases
    """The reference's bases, or N."""
    sites: NDArray[np.int32]
    """[cluster, cycle]: a number for each place in the reference, on either strand; or -1."""

    @classmethod
    def by_placing(cls, reads: Bases, placer: Placer) -> Self:
        """Bad reads are placed too, as far as chance allows, or qualities would come out high."""
        found = placer.place(reads, reads.shape[1])
        at = found.start[:, None] + np.arange(reads.shape[1], dtype=np.int32)
        bases = np.column_stack([placer.genome.take(cycle, mode="clip") for cycle in at.T])
        bases[~found.placed] = N
        return cls(bases, np.minimum(at, len(placer.genome) - 1 - at, out=at))

    def trusted(self, calls: Calls, mismatches: int) -> Bases:
        """The labels, without true variants and without reads that hold an indel or an adapter."""
        known = self.bases != N
        differs = known & (calls.bases != self.bases)
        sure = differs & (calls.scores >= _SURE) & (calls.all_ceilings >= _SURE // 2)
        sites, against = np.unique(self.sites[sure & (self.sites >= 0)], return_counts=True)
        sites, against = sites[against >= _VARIANT_READS], against[against >= _VARIANT_READS]
        covering = self.sites[known & _among(self.sites, sites)]
        depth = np.bincount(np.searchsorted(sites, covering), minlength=len(sites))
        usable = ~_among(self.sites, sites[against >= _VARIANT_SHARE * depth])
        foreign = ((differs & usable).sum(axis=1) > mismatches) & (
            (sure & usable).sum(axis=1) >= _SURE_MISMATCHES
        )
        return np.where(usable & ~foreign[:, None], self.bases, np.uint8(N))


def _among(sites: NDArray[np.int32], chosen: NDArray[np.int32]) -> NDArray[np.bool_]:
    """A cycle at a time, as `isin` takes several times the memory of its input."""
    return np.column_stack([np.isin(cycle, chosen) for cycle in sites.T])
