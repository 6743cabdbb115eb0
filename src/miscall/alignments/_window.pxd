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


cdef inline int64_t next_difference(
    ReferenceWindow window, const Read* read, int64_t start, int64_t end, int64_t shift
) noexcept nogil:
    """The first position from `start` on whose base, at position + `shift` in SEQ, differs; or `end`.

    It compares 16 bases at a time, packed as BAM packs them, so 8 bytes past SEQ must be readable.
    """
    cdef uint64_t ours, theirs
    cdef int64_t odd, at, base
    while start < end:
        odd = (start + shift) & 1
        at = start - odd - window.start
        memcpy(&ours, read.sequence + ((start + shift) >> 1), 8)
        memcpy(&theirs, window.packed[at & 1] + (at >> 1), 8)
        ours = __builtin_bswap64(ours ^ theirs) << 4 * odd
        if not ours:
            start += 16 - odd
            continue
        start += __builtin_clzll(ours) >> 2
        base = base_at(read, start + shift) if start < end else BASE_AS_REFERENCE
        if base != BASE_AS_REFERENCE and window.codes[start - window.start] != BASE_N:
            window.differing += base != BASE_N
            return start
        start += 1
    return end
