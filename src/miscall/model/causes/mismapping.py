"""Reads from another copy of the sequence, or another species, bring their own alleles along."""

import numpy as np

from miscall.model.amounts import SHARES
from miscall.model.cause import Cause, Evidence, Split
from miscall.model.scene import Scene
from miscall.molecules.terms import Mark
from miscall.pileup.terms import Floats

USUAL_ODDS = 0.1  # against a variant, before the reads are seen
BY_FRACTION = np.interp(SHARES, [0.33, 0.5, 0.8], [1, 0.25, 0.001])  # foreign reads are seldom most
_FOREIGN_ALLELES = 5 / 150  # for each base of a foreign read, beside the one in question
_OWN_ALLELES = 0.25 / 150  # the same for the sample's own haplotypes, at least
_DIVERGENT = 0.01  # of the sample's own haplotypes are as far from the reference as foreign reads
_RIVAL_FOLD = 15  # where the aligner knows of another copy
_MOST_BY_SEQUENCE = 6  # a divergent haplotype looks just the same, so this alone never filters
_MISPLACED_FOLD = 300  # where all the allele's reads are placed unsurely, and no others are


class Mismapping(Cause):
    name = "mismapping"
    words = "from reads that belong elsewhere"
    groups = (("with a low mapping quality, a long clip or a stray mate", "that fit well"),)
    figure_name = "linked"

    def lookalike(self, scene: Scene) -> Floats:
        piles, shown = scene.piles, scene.shown
        linked = scene.shown_mean(piles["linked"][shown])
        length = scene.shown_mean(piles["read_length"][shown])
        odds = odds_by_sequence(linked, scene.traits.divergence, length)
        odds *= _RIVAL_FOLD ** scene.shown_mean(piles.has(Mark.RIVAL)[shown])
        unsure = (2 * (1 - piles["mapq"] / max(scene.traits.top_mapq, 1))).clip(0, 1)
        unsure = (unsure + piles.has(Mark.STRAY_MATE)) / 2
        skipped = piles.alleles["unsure"]
        misplaced = (scene.shown_total(unsure[shown]) + skipped) / (scene.showing + skipped + 1)
        misplaced -= piles.mean(unsure, ~piles.shows)
        odds = odds.clip(max=_MOST_BY_SEQUENCE) * _MISPLACED_FOLD ** misplaced.clip(0)
        return np.outer(odds, BY_FRACTION)

    def split(self, scene: Scene) -> Split:
        piles = scene.piles
        fits_badly = piles.has(Mark.STRAY_MATE | Mark.CLIPPED) | (
            piles["mapq"] < scene.traits.top_mapq
        )
        return Split(fits_badly, scene.shown_mean(piles["linked"][scene.shown]))

    def sentence(self, evidence: Evidence) -> str:
        linked = f"they have {evidence.figure:.1f} other alleles each that the rest lack"
        return f"{evidence.where}; {linked}."


def odds_by_sequence(linked: Floats, divergence: Floats | float, length: Floats | float) -> Floats:
    """From the other alleles that an allele's reads have, and the sample's own for each base."""
    own, length = np.maximum(divergence, _OWN_ALLELES), np.maximum(length, 1)
    foreign = _geometric(linked, _FOREIGN_ALLELES * length) * linked / (linked + 1)
    foreign += 0.01 * np.exp(-linked)
    odds = foreign / ((1 - _DIVERGENT) * _geometric(linked, own * length) + _DIVERGENT * foreign)
    # A second strain differs as much everywhere, and a foreign copy only here.
    return np.asarray(USUAL_ODDS * odds * _OWN_ALLELES / own)


def _geometric(count: Floats, mean: Floats | float) -> Floats:
    return np.asarray((mean / (1 + mean)) ** count / (1 + mean))


CAUSE = Mismapping()
