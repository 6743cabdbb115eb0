"""A read runs past its molecule's end, and the aligner takes the adapter's first bases with it."""

from collections.abc import Iterator

from miscall.model.cause import Cause, Way
from miscall.model.scene import Scene
from miscall.molecules.terms import Mark


class Adapter(Cause):
    name = "adapter"
    words = "from adapter beyond the molecule's end"

    def ways(self, scene: Scene) -> Iterator[Way]:
        is_beyond = scene.piles.has(Mark.PAST_MATE)
        odds = (scene.shown_total(is_beyond[scene.shown]) > 0) * 1.0
        yield Way("read through", is_beyond, {0.3: 0.03, 0.95: 0.1}, odds)


CAUSE = Adapter()
