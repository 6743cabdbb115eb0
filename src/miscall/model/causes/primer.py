"""A primer that differs from the sample brings its own base into every molecule of its amplicon."""

from collections.abc import Iterator

import numpy as np

from miscall.model.cause import Cause, Split, Way
from miscall.model.scene import Scene

_LONGEST = 35  # bases
_INDELS = 0.01  # a primer with a gap to its template hardly primes


class Primer(Cause):
    name = "primer"
    words = "from primers"
    groups = (
        (f"that end within {_LONGEST} bases, where a primer may lie", "that end further off"),
        ("that have their own primer here", "that hold the sample's base"),
    )

    def ways(self, scene: Scene) -> Iterator[Way]:
        if scene.has_primers:
            is_primed = ~scene.is_sampled
            gain = is_primed[scene.shown] * scene.shown_read_ratio
            yield Way("listed", is_primed, {0.4: 1e-3, 0.95: 1e-3}, gain=gain)
        else:
            # This is also how a variant looks that only one of two amplicons has.
            odds = scene.stacked * np.where(scene.piles.is_indel, _INDELS, 1)
            for reach in scene.piles["ends"] < _LONGEST:
                yield Way("unlisted", reach, {0.99: 6e-5}, odds, filters=False)

    def split(self, scene: Scene) -> Split:
        if scene.has_primers:
            return Split(~scene.is_sampled, grouping=1)
        return Split(scene.piles.nearer_end < _LONGEST)


CAUSE = Primer()
