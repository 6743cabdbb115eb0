"""The stretch of the reference under the reads, which come in coordinate order."""

from functools import lru_cache

from miscall.errors import DataError
from miscall.formats.bases import CODE_TABLE

cdef int64_t PAGE = 1 << 14, PAGES_AHEAD = 4
# Unrelated sequence differs at three bases in four; no aligner accepts one in three.
cdef double MAX_DIFFERING = 1 / 3.0


cdef class ReferenceWindow:
    """Raises DataError if the reference lacks a contig, or isn't the one under the reads."""

    def __init__(self, reference, header, source_name):
        self.reference = reference
        self.header = header
        self.source_name = source_name
        self.contig = -1

    cdef int cover(self, int32_t contig, int64_t start, int64_t end) except -1 nogil:
        """Make `codes` valid from `start` up to `end` or the contig's end, with the margins."""
        if (
            contig != self.contig
            or min(start, self.contig_length) - WINDOW_MARGIN < self.start
            or min(end, self.contig_length) + WINDOW_MARGIN > self.end
        ):
            with gil:
                self.load(contig, start, end)
        return 0

    def finish(self):
        """Call after the last read, so that a small input is checked too."""
        self.check(self.compared, self.differing, 1000)
        self.check(self.all_compared + self.compared, self.all_differing + self.differing, 100)

    cdef int load(self, int32_t contig, int64_t start, int64_t end) except -1:
        self.check(self.compared, self.differing, 1000)
        self.all_compared += self.compared
        self.all_differing += self.differing
        self.compared = self.differing = 0
        name = self.header.contigs[contig]
        if contig != self.contig:
            self.contig_length = self.header.lengths[contig]
            self.reference.require(name, self.source_name, self.contig_length)
            self.contig = contig
        self.start = (min(start, self.contig_length) & -PAGE) - WINDOW_MARGIN
        self.end = min((end // PAGE + PAGES_AHEAD) * PAGE, self.contig_length) + WINDOW_MARGIN
        self._codes, self._packed = _encoded(self.reference, name, self.start, self.end)
        self.codes, self.packed[0] = <bytes>self._codes, <bytearray>self._packed
        self.packed[1] = self.packed[0] + len(self._packed) // 2
        return 0

    cdef int check(self, int64_t compared, int64_t differing, int64_t enough) except -1:
        if compared >= enough and differing > MAX_DIFFERING * compared:
            raise DataError(
                f"{differing / <double>compared:.0%} of the bases that {self.source_name} aligns "
                f"to {self.header.contigs[self.contig]!r} differ from {self.reference.name}; "
                "use the reference that the reads were aligned to"
            )
        return 0


@lru_cache(maxsize=32)
def _encoded(reference, contig, int64_t start, int64_t end):
    """Codes, and the bases packed from an even and from an odd one. Samples share whole pages."""
    cdef bytes text = reference.letters(contig, start, end + 4).translate(CODE_TABLE)
    cdef Py_ssize_t size = (end - start) // 2 + 1, index
    cdef bytearray packed = bytearray(2 * size)
    cdef uint8_t* even = packed
    cdef const uint8_t* codes = text
    cdef const char* bits = b"\1\2\4\10\17"
    with nogil:
        for index in range(size):
            even[index] = bits[codes[2 * index]] << 4 | bits[codes[2 * index + 1]]
            even[size + index] = bits[codes[2 * index + 1]] << 4 | bits[codes[2 * index + 2]]
    return text, packed
