"""The sites of known variants, in memory that does not grow with their number."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import Header
from miscall.alignments.regions import CONTIG_SHIFT
from miscall.errors import DataError
from miscall.formats.intervals import read_spans
from miscall.formats.streams import StrPath
from miscall.recalibrate.sample import Verdict


class KnownSites:
    """A bit for each base of the contigs that the list names. Other contigs are not covered."""

    def __init__(self, paths: Iterable[StrPath], header: Header, reads_name: str) -> None:
        self._first_bytes = np.full(len(header.contigs), -1, np.int64)
        self._bits = bytearray()
        elsewhere = None
        for contig, start, end in read_spans(paths):
            if (index := header.contig_index.get(contig)) is None:
                elsewhere = elsewhere or contig
                continue
            length = header.lengths[index]
            if self._first_bytes[index] < 0:
                self._first_bytes[index] = len(self._bits)
                self._bits += bytes(length // 8 + 1)
            first = 8 * self._first_bytes.item(index)
            self._mark(first + start, first + min(end, length))
        if elsewhere and not self._bits:
            raise DataError(
                f"the known sites are on contigs such as {elsewhere!r}, none of which "
                f"{reads_name} has; use sites for the same reference"
            )

    def revise(self, sites: NDArray[np.int64], verdicts: NDArray[np.integer]) -> None:
        """On the contigs that the list covers, an unlisted site needs no further proof."""
        contigs, positions = np.divmod(sites, 1 << CONTIG_SHIFT)
        first_bytes = self._first_bytes[contigs]
        verdicts[(first_bytes >= 0) & (verdicts == Verdict.UNDECIDED)] = Verdict.TRUSTED
        rows = np.flatnonzero(first_bytes >= 0)
        places = 8 * first_bytes[rows] + positions[rows]
        is_known = np.frombuffer(self._bits, np.uint8)[places >> 3] >> (places & 7) & 1
        verdicts[rows[is_known == 1]] = Verdict.KNOWN_SITE

    def _mark(self, start: int, end: int) -> None:
        if start < end:
            low, high = start >> 3, (end + 7) >> 3
            marked = ((1 << end - start) - 1) << (start & 7)
            marked |= int.from_bytes(self._bits[low:high], "little")
            self._bits[low:high] = marked.to_bytes(high - low, "little")
