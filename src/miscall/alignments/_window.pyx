"""The stretch of the reference under the reads, which come in coordinate order."""

from cpython.mem cimport PyMem_RawFree, PyMem_RawRealloc
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from miscall.alignments.record cimport (
    BASE_AS_REFERENCE, BASE_N, Read, Run, base_at, first_run, next_run, reference_end,
)

from miscall.errors import DataError
from miscall.formats.bases import CODE_TABLE

cdef extern from *:
    int __builtin_clzll(uint64_t) nogil
    uint64_t __builtin_bswap64(uint64_t) nogil

cdef int64_t LOOK_AHEAD = 1 << 16
# Unrelated sequence differs at three bases in four; no aligner accepts one in three.
cdef double MAX_DIFFERING = 1 / 3.0


cdef class ReferenceWindow:
    """Raises DataError if the reference lacks a contig, or isn't the one under the reads."""

    def __init__(self, reference, header, source_name):
        self.reference = reference
        self.header = header
        self.source_name = source_name
        self.contig = -1

    def __dealloc__(self):
        PyMem_RawFree(self.mismatches)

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

    cdef Py_ssize_t find_mismatches(self, const Read* read) except -1 nogil:
        """Cover a used read, fill `mismatches` in order of position, and return their number.

        An N in the read is one. Nothing is reported where the reference is N or has ended.
        """
        return self.find_mismatches_from(read, read.position)

    cdef Py_ssize_t find_mismatches_from(self, const Read* read, int64_t start) except -1 nogil:
        """Only those from `start` on: the part of an earlier mate that a read can overlap."""
        cdef Py_ssize_t found = 0
        cdef int64_t shift, first, offset, end, at
        cdef uint64_t different, expected
        cdef const uint8_t* packed
        cdef int base, nibble
        cdef Run run
        cdef void* grown
        self.cover(read.contig, start, reference_end(read))
        if read.length > self.capacity:
            grown = PyMem_RawRealloc(self.mismatches, read.length * sizeof(Mismatch))
            if not grown:
                raise MemoryError
            self.mismatches = <Mismatch*>grown
            self.capacity = read.length

        cdef bint more = first_run(read, &run)
        while more and run.position < self.contig_length:
            end = run.offset + min(run.length, self.contig_length - run.position)
            first = run.offset + max(start - run.position, 0)
            self.compared += max(end - first, 0)
            # Nearly all bases match, so compare 16 at a time, packed as BAM packs them.
            shift = run.position - self.start - run.offset
            packed = self.packed[shift & 1]
            offset = first & ~1
            while offset < end and first < end:
                different = load_bases(read.sequence + (offset >> 1), read.record + read.size)
                memcpy(&expected, packed + ((offset + shift) >> 1), 8)
                different = __builtin_bswap64(different ^ expected)
                while different:
                    nibble = __builtin_clzll(different) >> 2
                    different &= ~(<uint64_t>15 << (60 - 4 * nibble))
                    at = offset + nibble
                    if at >= end:
                        break
                    if at < first or self.codes[at + shift] == BASE_N:
                        continue
                    base = base_at(read, at)
                    if base != BASE_AS_REFERENCE:
                        self.mismatches[found] = Mismatch(at + shift + self.start, at, base)
                        self.differing += base != BASE_N
                        found += 1
                offset += 16
            more = next_run(read, &run)
        return found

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
        # Looking further ahead of a long intron keeps the reads inside it from reloading it.
        end += max(LOOK_AHEAD, (end - start) // 2)
        self.start = min(start, self.contig_length) - WINDOW_MARGIN
        self.end = min(end, self.contig_length) + WINDOW_MARGIN
        self._codes = self.reference.fetch(name, self.start, self.end + 4).translate(CODE_TABLE)
        self.codes = <bytes>self._codes

        cdef Py_ssize_t size = (self.end - self.start) // 2 + 1, index
        self._packed = bytearray(2 * size)
        cdef uint8_t* even = <bytearray>self._packed
        cdef uint8_t* odd = even + size
        cdef const uint8_t* codes = self.codes
        cdef const char* bits = b"\1\2\4\10\17"
        with nogil:
            for index in range(size):
                even[index] = bits[codes[2 * index]] << 4 | bits[codes[2 * index + 1]]
                odd[index] = bits[codes[2 * index + 1]] << 4 | bits[codes[2 * index + 2]]
        self.packed[0] = even
        self.packed[1] = odd
        return 0

    cdef int check(self, int64_t compared, int64_t differing, int64_t enough) except -1:
        if compared >= enough and differing > MAX_DIFFERING * compared:
            raise DataError(
                f"{differing / <double>compared:.0%} of the bases that {self.source_name} aligns "
                f"to {self.header.contigs[self.contig]!r} differ from {self.reference.name}; "
                "use the reference that the reads were aligned to"
            )
        return 0


cdef inline uint64_t load_bases(const uint8_t* source, const uint8_t* limit) noexcept nogil:
    cdef uint64_t word = 0
    if limit - source >= 8:
        memcpy(&word, source, 8)
    else:
        memcpy(&word, source, limit - source)
    return word
