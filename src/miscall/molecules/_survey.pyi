from collections.abc import Sequence

from miscall.pileup import Part
from miscall.pileup._walker import Walker
from miscall.pileup.terms import Integers, Kind

class StartCounter(Walker):
    def __init__(self, part: Part, shift: int) -> None: ...
    def counts(self) -> Integers: ...

class InsertionKeeper(Walker):
    long_insertions: dict[tuple[int, int], list[bytes]]
    def __init__(self, part: Part, kinds: Sequence[Kind]) -> None: ...
