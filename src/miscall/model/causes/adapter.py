"""A read runs past its molecule's end, and the aligner takes the adapter's first bases with it."""

from collections.abc import Iterator

from miscall.model.cause import Cause, Split, Way
from miscall.model.scene import Scene
from miscall.molecules.terms import Mark


class Adapter(Cause):
    name = "adapter"
    words = "from adapter beyond the molecule's end"
    groups = (("that were read past the start of their mate", "that hold the site"),)

    def ways(self, scene: Scene) -> Iterator[Way]:
        piles = scene.piles
        # Each direction runs into an adapter of its own.
        for is_beyond in piles.has(Mark.PAST_MATE) & (piles["calls"] != 0):
            yield Way(
                "read through",
                is_beyond,
                {0.5: 1e-3, 0.98: 0.01},
                1.0 * (piles.total(is_beyond) > 0),
            )

    def split(self, scene: Scene) -> Split:
        return Split(scene.piles.has(Mark.PAST_MATE))


CAUSE = Adapter()
