from collections.abc import Mapping
from typing import Any

from miscall.pileup import Part, Walker
from miscall.scan.counts import ReadTotals

class SiteCounter(Walker):
    consumer: Any
    totals: ReadTotals
    def __init__(
        self,
        part: Part,
        consumer: Any,
        trials: str | None,
        libraries: Mapping[str, str],
        block_bytes: int,
    ) -> None: ...
