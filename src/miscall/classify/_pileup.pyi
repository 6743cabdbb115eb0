from miscall.alignments import ReadFilter
from miscall.alignments._window import ReferenceWindow
from miscall.classify._walker import SiteWalker
from miscall.classify.tallies import Floats, Integers, Records

def sum_calls(calls: Records, sites: int) -> Records: ...

class Tallier(SiteWalker):
    def __init__(
        self,
        queries: Integers,
        window: ReferenceWindow,
        read_filter: ReadFilter,
        seed: int,
        batch: int,
    ) -> None: ...
    def take_finished(self, at_end: bool = False) -> Records: ...

class CallLister(SiteWalker):
    def __init__(
        self,
        queries: Integers,
        window: ReferenceWindow,
        read_filter: ReadFilter,
        seed: int,
        shares: Floats,
    ) -> None: ...
    def calls(self) -> Records: ...
