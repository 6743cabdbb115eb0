import numpy as np
from numpy.typing import NDArray

from miscall.scan.counts import Block
from miscall.scan.settings import ScanSettings
from miscall.scan.totals import ErrorTotals, SiteTotals

class ErrorTally:
    totals: ErrorTotals

class SiteTests:
    tally: ErrorTally
    totals: SiteTotals
    def __init__(self, settings: ScanSettings) -> None: ...
    def screen(self, block: Block) -> int: ...
    def take_candidates(self) -> tuple[Block, Block]: ...
    def describe(
        self, block: Block
    ) -> tuple[NDArray[np.bool_], NDArray[np.uint8], NDArray[np.int32]]: ...
