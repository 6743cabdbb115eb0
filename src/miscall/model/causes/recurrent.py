"""Whatever gives a minor allele to most samples of a panel gives it to this one too."""

import numpy as np

from miscall.model.amounts import LOG_ODDS, SHARES, STEP
from miscall.model.cause import Cause, Evidence, Split
from miscall.model.panel import allele_ids
from miscall.model.scene import Scene
from miscall.pileup.terms import Floats, Records
from miscall.report.findings import percent

_MOST_ODDS = 30  # against a variant, where all other samples have more
_SHARE_POWER = 3  # what only a few samples share is likelier their own, as after a transmission
_ROUNDING = STEP / 4  # a fraction lies about so far from its point of the grid
_LOGISTIC = 1.7  # at this scale, the logistic curve is close to the normal's integral


class Recurrent(Cause):
    name = reason = "recurrent"
    words = "from noise that recurs in the panel"
    figure_name = "rate"
    filters_lookalikes = False  # true variants recur too

    def lookalike(self, scene: Scene) -> Floats | None:
        """The odds fall with the chance that another sample would reach each fraction."""
        if not scene.panel:
            return None
        listed = _listed(scene)
        # One of the samples that show it may be this one.
        share = (listed["samples"] - 1).clip(0) / (listed["tested"] - 1).clip(1)
        rate = listed["rate"].clip(1e-6, 0.5)[:, None]
        spread = listed["spread"].clip(0.1)[:, None]
        above = (LOG_ODDS - _ROUNDING - np.log(rate / (1 - rate))) / spread
        reaching = 1 / (1 + np.exp((_LOGISTIC * above).clip(max=50)))
        return np.asarray(_MOST_ODDS * share[:, None] ** _SHARE_POWER * reaching * (SHARES < 0.5))

    def split(self, scene: Scene) -> Split:
        if not scene.panel:
            return Split(scene.is_sampled)
        rates = _listed(scene)["rate"]
        return Split(scene.is_sampled, np.where(rates > 0, rates, np.nan))

    def sentence(self, evidence: Evidence) -> str:
        return (
            f"{evidence.showing:,} of {evidence.depth:,} molecules show it; the panel's samples "
            f"that show it typically do so in {percent(evidence.figure)}."
        )


def _listed(scene: Scene) -> Records:
    assert scene.panel
    piles = scene.piles
    return scene.panel.alleles[
        allele_ids(piles.keys, piles.alleles["base"], piles.alleles["length"])
    ]


CAUSE = Recurrent()
