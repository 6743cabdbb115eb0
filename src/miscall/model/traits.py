"""What is known of a sample's run before any rate is fitted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from miscall.model import library
from miscall.model.survey import Survey

# By quality: 1 up to Q13, and a tenth with each 10 more.
POORNESS = np.minimum(10 ** (-np.arange(256) / 10) / 0.05, 1).astype(np.float32)
_DEPTHS = np.linspace(0.025, 0.975, 20)
_TELLING_DEPTH = 30  # a deeper site weighs no more, so that one locus can't speak for the run
_STRETCH_SHIFT = 8
_FEW_CALLS = 100
_ALLELE_MOLECULES, _ALLELE_SHARES = 3, (0.005, 0.9)


@dataclass(frozen=True)
class Traits:
    is_stranded: bool = False  # most molecules at a place are of one original strand
    base_calls: int = 0  # at the sampled places, one for each molecule and site
    depths: tuple[float, ...] = (0.0,)  # of the covered sites, at equal steps of rank
    top_mapq: int = 60  # on its aligner's scale
    divergence: float = 0.0  # minor alleles for each base, at a typical place
    poor_calls: float = 0.05  # the mean of POORNESS
    distinct: float = 1.0  # the share of the molecules that are no unmarked copy of another

    @classmethod
    def measure(cls, survey: Survey) -> Self:
        piles = survey.piles
        is_site = survey.is_blind & ~piles.is_indel & (piles.changes >> 2 ^ piles.changes & 3 == 2)
        if not is_site.any():
            return cls()
        bottom = piles.total(piles["strand"])
        depth, showing = piles.total(np.ones(len(piles.molecules))), piles.total(piles.shows)
        scale = (_TELLING_DEPTH / depth[is_site]).clip(max=1)
        balance = library.strand_balance((depth - bottom)[is_site] * scale, bottom[is_site] * scale)
        molecules = piles.alleles["depth"].sum(axis=1)
        good = piles.total(piles.shows & (piles["quality"].max(axis=0) >= 30))
        low, high = _ALLELE_SHARES
        is_minor = (good >= np.maximum(_ALLELE_MOLECULES, low * depth)) & (showing < high * depth)
        stretches, stretch = np.unique(piles.keys >> _STRETCH_SHIFT, return_inverse=True)
        alleles = np.bincount(stretch, survey.weights * is_minor, len(stretches))
        is_read = piles["calls"] != 0
        poorness, readings = POORNESS[piles["quality"]] * is_read, is_read.sum(axis=0).clip(1)
        # Copies show only where they agree on an allele that other molecules lack.
        calls = piles.alleles["calls"].sum(axis=1)
        is_even = np.abs(calls / molecules.clip(1) - 0.45) < 0.15
        return cls(
            library.is_stranded(balance),
            int((survey.weights * molecules)[~piles.is_indel].sum() / 3),
            tuple(_ranked(molecules[is_site], _DEPTHS).tolist()),
            int(_ranked(piles["mapq"], np.array([0.9]))[0]),
            float(_ranked(alleles[stretch[is_site]], np.array([0.5]))[0]) / (1 << _STRETCH_SHIFT),
            float(np.mean(piles.mean(poorness.sum(axis=0) / readings, readings > 0)[is_site])),
            float((showing[is_even].sum() + _FEW_CALLS) / (calls[is_even].sum() + _FEW_CALLS)),
        )

    @property
    def depth(self) -> float:
        """The median."""
        return self.depths[len(self.depths) // 2]


def _ranked(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.asarray(np.sort(values)[(shares * len(values)).astype(int)])
