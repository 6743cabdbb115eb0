"""An aligner lays a read's end straight on, where a longer read would show a gap or an intron."""

from collections.abc import Iterator

import numpy as np

from miscall.model.cause import Cause, Evidence, Split, Way
from miscall.model.scene import Scene
from miscall.molecules.terms import Mark

_END = 10  # bases; with more beyond it, a base is seldom misaligned unless a gap is seen
_NEAR_END = (1 / (1 + (np.arange(256) / _END) ** 4)).astype(np.float32)
_UNMARKED = 0.1  # a misread base hides that a read's end fits the gap


class Alignment(Cause):
    name = "alignment"
    words = "from read ends that were aligned wrongly"
    groups = (
        (f"whose read ends within {_END} bases, or fits a gap or clip", "that are read further"),
    )
    figure_name = "fitting_gap"

    def ways(self, scene: Scene) -> Iterator[Way]:
        piles = scene.piles
        near_ends = _NEAR_END.take(piles["flanks"]) * scene.is_sampled
        # It changes a reading and not the molecule, so a mate may say otherwise.
        ratio = scene.shown_direction_ratio.clip(1).prod(axis=0).clip(max=1e15)
        for reach in near_ends:
            yield Way(
                "read ends",
                reach,
                {0.15: 1e-5, 0.7: 1e-5},
                1.0 * ~piles.is_indel,
                doubt=scene.stacked,
                gain=reach[scene.shown] * ratio,
            )
        # Other reads' clips may be a true breakpoint, with a true variant at its edge.
        for name, mark in (("gaps", Mark.FITS_GAP), ("clips", Mark.FITS_CLIP)):
            fits = piles.has(mark)
            reach = np.maximum(fits, _UNMARKED * near_ends.max(axis=0))
            odds, gain = (piles.total(fits) > 0) * 1.0, reach[scene.shown] * ratio
            yield Way(name, reach, {0.9: 1e-3}, odds, gain=gain, filters=mark is Mark.FITS_GAP)

    def split(self, scene: Scene) -> Split:
        piles = scene.piles
        fits = piles.has(Mark.FITS_GAP | Mark.FITS_CLIP)
        return Split(fits | (np.minimum(*piles["flanks"]) < _END), piles.total(fits))

    def sentence(self, evidence: Evidence) -> str:
        gap = f"; {evidence.figure:,.0f} go on as other reads do beyond their gap or clip"
        return f"{evidence.where}{gap * bool(evidence.figure)}."


CAUSE = Alignment()
