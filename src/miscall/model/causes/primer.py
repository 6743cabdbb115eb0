"""A primer that differs from the sample brings its own base into every molecule of its amplicon."""

from collections.abc import Iterator

from miscall.model.cause import Cause, Way
from miscall.model.scene import Scene

_LONGEST = 35  # bases


class Primer(Cause):
    name = "primer"
    words = "from primers"

    def ways(self, scene: Scene) -> Iterator[Way]:
        if scene.has_primers:
            is_primed = ~scene.is_sampled
            gain = is_primed[scene.shown] * scene.shown_read_ratio
            yield Way("listed", is_primed, {0.4: 1e-3, 0.95: 1e-3}, gain=gain)
        else:
            # This is also how a variant looks that only one of two amplicons has.
            reach = scene.piles.nearer_end < _LONGEST
            yield Way("unlisted", reach, {0.99: 6e-5}, scene.stacked, filters=False)


CAUSE = Primer()
