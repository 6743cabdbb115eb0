from collections.abc import Callable

from miscall.classify.profile.observations import Observations
from miscall.pileup import Part, Walker
from miscall.pileup.terms import Floats, Records

MARGIN: int

class Tallier(Walker):
    spanning: list[int]
    def __init__(
        self,
        part: Part,
        observed: Observations,
        queries: Records,
        consume: Callable[[Records], object],
        shares: Floats | None = None,
    ) -> None: ...
