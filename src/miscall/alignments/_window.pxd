from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from miscall.alignments.record cimport BASE_AS_REFERENCE, BASE_N, Read, base_at

cdef extern from *:
    int __builtin_clzll(uint64_t) nogil
    uint64_t __builtin_bswap64(uint64_t) nogil

cdef enum:
    WINDOW_MARGIN = 256  # readable on either side of what `cover` was asked for; marks.pxd looks so far


cdef class ReferenceWindow:
    cdef object reference, header, source_name, _codes, _packed
    cdef int32_t contig
    cdef int64_t contig_length, start, end
    cdef const uint8_t* codes  # codes[position - start]: 0 to 3, or BASE_N
    cdef const uint8_t* packed[2]
    cdef int64_t compared, differing, all_compared, all_differing

    cdef int cover(self, int32_t contig, int64_t start, int64_t end) except -1 nogil
    cdef int load(self, int32_t contig, int64_t start, int64_t end) except -1
    cdef int check(self, int64_t compared, int64_t differing, int64_t enough) except -1


cdef inline int32_t context_at(const uint8_t* code) noexcept nogil:
    """The reference from -2 to +2, as five digits in base 5."""
    return 625 * (code - 2)[0] + 125 * (code - 1)[0] + 25 * code[0] + 5 * code[1] + code[2]


cdef inline uint64_t _packed_bases(const uint8_t* ours, const uint8_t* theirs) noexcept nogil:
    """Where 16 bases differ, with the first in the highest bits."""
    cdef uint64_t one, other
    memcpy(&one, ours, 8)
    memcpy(&other, theirs, 8)
    return __builtin_bswap64(one ^ other)


cdef inline int64_t next_difference(
    ReferenceWindow window, const Read* read, int64_t start, int64_t end, int64_t shift
) noexcept nogil:
    """The first position from `start` on whose base, at position + `shift` in SEQ, differs; or `end`.

    It compares 16 bases at a time, packed as BAM packs them, so 8 bytes past SEQ must be readable.
    """
    cdef uint64_t differing
    cdef int64_t odd, at, base
    cdef const uint8_t* ours
    cdef const uint8_t* theirs
    while start < end:
        odd = (start + shift) & 1
        start -= odd
        at = start - window.start
        ours, theirs = read.sequence + ((start + shift) >> 1), window.packed[at & 1] + (at >> 1)
        differing = _packed_bases(ours, theirs) & ~0ULL >> 4 * odd
        while not differing:
            start += 16
            if start >= end:
                return end
            ours += 8
            theirs += 8
            differing = _packed_bases(ours, theirs)
        start += __builtin_clzll(differing) >> 2
        base = base_at(read, start + shift) if start < end else BASE_AS_REFERENCE
        if base != BASE_AS_REFERENCE and window.codes[start - window.start] != BASE_N:
            window.differing += base != BASE_N
            return start
        start += 1
    return end
