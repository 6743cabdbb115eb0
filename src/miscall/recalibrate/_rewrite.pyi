import numpy as np
from numpy.typing import NDArray

from miscall.alignments._window import ReferenceWindow
from miscall.recalibrate.model import Lookup

class Rewriter:
    changes: NDArray[np.int64]
    records: int
    without_qualities: int
    unknown_group: int
    longer: int
    lowered: int
    restored: int
    def __init__(
        self,
        lookup: Lookup,
        to_phred: bytes,
        bins: NDArray[np.uint8],
        sites: NDArray[np.void],
        caps: NDArray[np.uint8],
        window: ReferenceWindow | None = None,
    ) -> None: ...
    def rewrite_fastq(
        self,
        text: bytearray,
        fields: NDArray[np.int64],
        mates: NDArray[np.uint8],
        tables: int,
        damage: int,
    ) -> None: ...
    def rewrite_records(
        self,
        chunk: bytearray,
        records: NDArray[np.int32],
        treatments: NDArray[np.int32],
        source_name: str,
        undo: bool,
        keep_old: bool,
        restore_only: bool,
    ) -> bytearray: ...
