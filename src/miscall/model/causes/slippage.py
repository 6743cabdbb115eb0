"""A polymerase gains or loses whole units of a repeat, the more often the longer it is."""

import numpy as np

from miscall.model import repeats
from miscall.model.cause import Cause, Evidence, Split
from miscall.model.rates import Rate, classes
from miscall.model.scene import Scene
from miscall.model.traits import Traits
from miscall.molecules.piles import Piles
from miscall.molecules.terms import Mark
from miscall.report.findings import percent

_KINDS = np.array([0.6, 0.3, 0.07, 0.03])  # one unit lost, one gained, several lost, several gained


class Slippage(Cause):
    name = "slippage"
    words = "from slippage in a repeat"
    figure_name = "rate"

    def rate(self, piles: Piles, traits: Traits) -> Rate:
        alleles = piles.alleles
        length, unit = alleles["length"].astype(np.int64), alleles["unit"].clip(1, repeats.UNITS)
        kind = (length > 0) + 2 * (np.abs(length) > unit)
        # A repeat of another length than the reference's slips too, and may land on this one.
        others = piles.mean(piles.has(Mark.OTHER_ALLELE), np.ones(len(piles.molecules), bool))
        usual = repeats.slip_rate(alleles) * (_KINDS[kind] + others * _KINDS[1])
        copies, sizes = classes((5, 6, 7, 8, 9, 10, 12, 14, 17, 21), alleles["repeat"] // unit)
        return Rate(
            piles.each(usual),
            {
                "run": (np.zeros(len(piles.molecules), np.uint8), 1),
                "unit": (piles.each(unit - 1), repeats.UNITS),
                "copies": (piles.each(copies), sizes),
                "kind": (piles.each(kind.astype(np.uint8)), len(_KINDS)),
            },
            ("run", "unit", "kind", "unit by copies"),
            most=piles.each(repeats.most_slippage(alleles)),
        )

    def split(self, scene: Scene) -> Split:
        return Split(scene.is_sampled, scene.piles.mean(scene.parts[self.name], scene.is_sampled))

    def sentence(self, evidence: Evidence) -> str:
        return (
            f"{evidence.showing:,} of {evidence.depth:,} molecules show it; in this library, "
            f"{percent(evidence.figure)} of those over such a repeat slip this way."
        )


CAUSE = Slippage()
