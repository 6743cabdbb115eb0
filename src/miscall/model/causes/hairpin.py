"""A molecule's end folds back and is filled in, so that it copies the other strand nearby."""

from collections.abc import Iterator

import numpy as np

from miscall.model.cause import Cause, Split, Way
from miscall.model.scene import Scene
from miscall.molecules.terms import FOLDED_END, Mark

# How much likelier a fold is than a variant's molecule to have the mark, and to lack it.
_MARKED, _UNMARKED = 30, 0.1


class Hairpin(Cause):
    name = "hairpin"
    words = "from molecules that folded back on themselves"
    groups = (("whose end copies the other strand nearby", "without that mark"),)

    def ways(self, scene: Scene) -> Iterator[Way]:
        piles = scene.piles
        is_marked = piles.has(Mark.HAIRPIN)
        # A short molecule ends before its reads do.
        could_fold = np.minimum(piles["flanks"].min(axis=0), piles.nearer_end) < FOLDED_END
        reach = is_marked | could_fold
        gain = np.where(is_marked[scene.shown], _MARKED, _UNMARKED) * scene.shown_ratio
        odds = (piles.total(is_marked) > 0) * 1.0
        yield Way("folds", reach, {0.02: 1e-4, 0.2: 1e-4}, odds, gain=gain * reach[scene.shown])

    def split(self, scene: Scene) -> Split:
        return Split(scene.piles.has(Mark.HAIRPIN))


CAUSE = Hairpin()
