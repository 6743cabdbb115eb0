from libc.stdint cimport int32_t, int64_t

from miscall.alignments._buffer cimport Buffer
from miscall.classify.judging._tallies cimport Call
from miscall.classify.judging.reading cimport Indel
from miscall.pileup._walker cimport Cursor, Walker


cdef class Observer(Walker):
    cdef bint restores_qualities, lost_old_qualities, has_families
    cdef Buffer families, slots
    cdef int64_t first_cycle, fragment  # of the current read
    cdef Call shared  # what its calls have in common

    cdef int describe(self, const Cursor* cursor, int32_t offset, Call* call) noexcept nogil
    cdef int read_base(self, const Cursor* cursor, int64_t position, Call* call) except -1 nogil
    cdef int read_gap(self, const Cursor* cursor, const Indel* indel, Call* call) except -1 nogil
    cdef int count_copies(self, const Cursor* cursor, int64_t position, int base, const Indel* indel) except -1 nogil
    cdef int link_families(self) except -1 nogil
