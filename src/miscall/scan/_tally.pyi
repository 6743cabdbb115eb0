from miscall.alignments import ReadFilter
from miscall.alignments._window import ReferenceWindow
from miscall.alignments.regions import Ranges
from miscall.scan._pile import Pile
from miscall.scan.counts import ReadTotals

class Tally:
    pile: Pile
    def __init__(
        self, window: ReferenceWindow, read_filter: ReadFilter, ranges: Ranges, trials: str | None
    ) -> None: ...
    def add(self, chunk: bytearray) -> None: ...
    def finish(self) -> ReadTotals: ...
