from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from miscall.pileup.terms import Kind, Records
from miscall.pileup.walk import Part

SITE: np.dtype[np.void]
EVENT: np.dtype[np.void]

class Walker:
    part: Part
    stride: int
    reads: list[int]
    def __init__(
        self,
        part: Part,
        kinds: Iterable[Kind] = (),
        stride: int = 1,
        keeps_every_base: bool = False,
    ) -> None: ...
    def feed(self, chunk: bytearray, records: NDArray[np.int32]) -> None: ...
    def finish(self) -> None: ...
    def keys_of(self, events: Records) -> NDArray[np.int64]: ...
    def add_events(self, events: Records) -> None: ...
    def add_sites(self, sites: Records) -> None: ...
