from libc.stdint cimport int32_t, int64_t, uint8_t

from miscall.alignments.record cimport Read

cdef enum:
    WINDOW_MARGIN = 16  # readable bases on either side of what `cover` was asked for

cdef struct Mismatch:
    int64_t position
    int32_t offset  # in SEQ
    int base  # 0 to 3, or BASE_N


cdef class ReferenceWindow:
    cdef object reference, header, source_name, _codes, _packed
    cdef int32_t contig
    cdef int64_t contig_length, start, end
    cdef const uint8_t* codes  # codes[position - start]: 0 to 3, or BASE_N
    cdef const uint8_t* packed[2]
    cdef Mismatch* mismatches
    cdef Py_ssize_t capacity
    cdef int64_t compared, differing, all_compared, all_differing

    cdef int cover(self, int32_t contig, int64_t start, int64_t end) except -1 nogil
    cdef Py_ssize_t find_mismatches(self, const Read* read) except -1 nogil
    cdef int load(self, int32_t contig, int64_t start, int64_t end) except -1
    cdef int check(self, int64_t compared, int64_t differing, int64_t enough) except -1
    cdef Py_ssize_t find_mismatches_from(self, const Read* read, int64_t start) except -1 nogil
