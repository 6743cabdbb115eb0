from libc.stdint cimport int32_t, int64_t

from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments._buffer cimport Buffer
from miscall.scan.counts cimport Call

cdef enum:
    PAIRS = 2  # Cell.steps has the forward reads, the reverse reads, and then these

cdef struct Cell:
    int32_t steps[3]  # how the depth changes here
    int32_t listed

cdef struct PlacedCall:
    int32_t position
    Call call


cdef class Pile:
    cdef ReferenceWindow window
    cdef const int64_t[:, ::1] ranges
    cdef Py_ssize_t next_range, flush_size
    cdef int32_t contig
    cdef int32_t depths[3]
    cdef int64_t origin, end
    cdef Buffer cells, waiting, sites, calls

    cdef int make_room(self, int32_t contig, int64_t start, int64_t end) except -1 nogil
    cdef void add_depth(self, int track, int64_t start, int64_t end, int amount) noexcept nogil
    cdef Call* add_call(self, int64_t position) except NULL nogil
    cdef int flush(self, int64_t limit) except -1 nogil
    cdef int emit_sites(self, int64_t count) except -1 nogil
    cdef void emit_calls(self, int64_t limit) noexcept nogil
