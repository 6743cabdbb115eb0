"""A molecule's end folds back and is filled in, so that it copies the other strand nearby."""

from collections.abc import Iterator

import numpy as np

from miscall.model.cause import Cause, Split, Way
from miscall.model.scene import Scene
from miscall.molecules.terms import Mark

_FOLDED_END = 40  # bases
_UNMARKED = 0.1  # a misread base, or a short stem, hides the mark


class Hairpin(Cause):
    name = "hairpin"
    words = "from molecules that folded back on themselves"
    groups = (("whose end copies the other strand nearby", "without that mark"),)

    def ways(self, scene: Scene) -> Iterator[Way]:
        piles = scene.piles
        is_marked = piles.has(Mark.HAIRPIN)
        could_fold = np.minimum(*piles["flanks"]) < _FOLDED_END
        reach = np.maximum(is_marked, np.float32(_UNMARKED) * could_fold)
        yield Way("folds", reach, {0.5: 3e-5}, (piles.total(is_marked) > 0) * 1.0)

    def split(self, scene: Scene) -> Split:
        return Split(scene.piles.has(Mark.HAIRPIN))


CAUSE = Hairpin()
