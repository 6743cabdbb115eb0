import numpy as np
from numpy.typing import NDArray

from miscall.alignments import ReadFilter
from miscall.alignments._window import ReferenceWindow

MAX_READ_GROUPS: int

class Collector:
    groups: dict[bytes, int]
    reads: int
    frontier: int
    def __init__(
        self,
        window: ReferenceWindow,
        source_name: str,
        rules: ReadFilter,
        to_phred: bytes,
        levels: NDArray[np.uint8],
        recalibrated: bool,
        controls: NDArray[np.uint8] | None,
        seed: int,
    ) -> None: ...
    @property
    def skipped(self) -> dict[str, int]: ...
    def collect(
        self, chunk: bytearray
    ) -> tuple[NDArray[np.void], NDArray[np.void], NDArray[np.int64], NDArray[np.int64]]: ...
