"""One sample's profile, whole."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from miscall.classify.profile.observations import WINDOW, Observations
from miscall.classify.profile.slippage import IndelRates
from miscall.classify.profile.substitutions import IS_TRANSITION, SubstitutionRates
from miscall.pileup.terms import Integers

REAL_ODDS = 0.25  # of noise against a variant, up to which an allele is real
# The squared imbalance of the strands: 0.36 where a fifth of the reads are antisense, 0.04 at 40%.
_STRANDED_IMBALANCE = 0.05
_TELLING_DEPTH = 30  # a deeper stretch weighs no more, so that one locus can't speak for the run
_STRETCH = 256  # shorter than most transcripts, and about the bases that one molecule adds to it


@dataclass(frozen=True)
class Profile:
    substitutions: SubstitutionRates
    indels: IndelRates
    is_stranded: bool  # most molecules at a place have one orientation, as in stranded RNA-Seq
    calls: int  # that it was learned from, one for each molecule and site
    depth: float  # at the site of the median call

    @classmethod
    def learn(cls, observed: Observations, bases: Integers) -> Self:
        by_strand = observed.depths.sum(axis=1).reshape(-1, _STRETCH, 2).sum(axis=1, dtype=float)
        calls = by_strand.sum(axis=1)
        imbalance = (np.diff(by_strand)[:, 0] ** 2 / calls.clip(1) - _STRETCH) / calls.clip(1)
        weights = np.minimum(calls, _TELLING_DEPTH * _STRETCH)
        sites = np.bincount(observed.depths.sum(axis=(1, 2)), minlength=1)
        return cls(
            SubstitutionRates.learn(observed, bases),
            IndelRates.learn(observed, bases),
            bool(imbalance @ weights > _STRANDED_IMBALANCE * weights.sum()),
            int(calls.sum()),
            float(np.searchsorted(np.cumsum(sites * np.arange(len(sites))), calls.sum() / 2)),
        )

    @classmethod
    def bundled(cls) -> Self:
        """The usual rates, which any profile of few reads stays near."""
        return cls.learn(Observations(np.zeros(1, np.int64)), np.zeros(WINDOW, np.int64))

    def detection_limits(self) -> dict[str, float]:
        """The least fraction whose expected molecules would be real at the run's depth, or NaN."""
        by_change = self.substitutions.by_context.reshape(4, 4, 4, 4).mean(axis=(0, 2))
        is_transversion = ~IS_TRANSITION & ~np.eye(4, dtype=bool)
        kinds = {
            "transitions": (self.substitutions.noise, by_change[IS_TRANSITION].mean()),
            "transversions": (self.substitutions.noise, by_change[is_transversion].mean()),
            "indels": (self.indels.plain_noise, self.indels.plain[0]),
        }
        shown = np.unique(np.geomspace(2, max(self.depth, 2), 200).round())
        depth, limits = np.full(len(shown), self.depth), {}
        for kind, (noise, rate) in kinds.items():
            stands = noise.log_odds(shown, depth, depth * rate) <= math.log(REAL_ODDS)
            is_known = stands.any() and self.depth >= 2
            limits[kind] = float(shown[stands.argmax()] / self.depth) if is_known else math.nan
        return limits
