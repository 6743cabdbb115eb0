from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from miscall.alignments._mates cimport MateTable
from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport Filter, Read

cdef struct Call:  # as tallies.CALL
    int32_t site
    uint32_t molecule
    uint8_t base, reverse, quality, next_quality
    uint8_t read_quality, end_distance, near_right_end, second_mate

cdef struct Outline:  # what all calls of one read share
    const Read* read
    int32_t first, last  # offsets in SEQ of the aligned ends
    uint32_t molecule
    uint8_t quality


cdef class SiteWalker:
    cdef const int64_t[::1] queries
    cdef Filter rules
    cdef uint64_t seed
    cdef ReferenceWindow window
    cdef MateTable mates
    cdef Py_ssize_t passed  # queries that no later read can reach
    cdef Py_ssize_t used, capacity
    cdef uint8_t* rows
    cdef object _rows
    cdef readonly int64_t[8] reads  # those that span a site, by SkipReason

    cdef adopt(self, rows)
    cdef int grow(self) except -1
    cdef int visit(self, const Read* read) except -1 nogil
    cdef int walk_read(self, const Outline* outline) except -1 nogil
    cdef int walk_overlap(self, const Outline* ours, const Outline* theirs) except -1 nogil
    cdef Py_ssize_t find(self, int64_t key) noexcept nogil
    cdef int64_t position_after(self, Py_ssize_t site, int32_t contig) noexcept nogil
    cdef const uint8_t* reference_at(self, Py_ssize_t site) noexcept nogil
    cdef bint read_call(
        self, const Outline* outline, Py_ssize_t site, int32_t offset, Call* call
    ) noexcept nogil
    cdef bint is_crowded(self) noexcept nogil
    cdef int take(self, const Call* call) except -1 nogil
    cdef int take_pair(self, const Call* call, const Call* earlier) except -1 nogil
