from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from miscall.alignments._buffer cimport Buffer

cdef enum:  # Held.mate, where it is no index
    WAITING = -1
    ALONE = -2

cdef struct Held:
    int64_t offset
    uint64_t molecule  # a hash of the name
    uint64_t draw  # a random number that the same record always draws
    int32_t size, start, end, mate, group
    uint8_t reverse, has_unusable_calls

cdef struct Store:  # the first `spilled` bytes are in a file
    Buffer memory
    int64_t spilled
    int descriptor


cdef class HeldReads:
    cdef Store[2] stores
    cdef Buffer[3] scratch
    cdef int64_t[3] scratch_start  # in the file that the walk or `retire` is reading
    cdef Buffer row_bytes, slots
    cdef int side
    cdef Held* rows
    cdef Py_ssize_t count, size, memory_limit
    cdef int64_t end

    cdef Held* add(self, const uint8_t* record, int32_t size, int32_t end) except NULL nogil
    cdef int spill(self, Store* store) except -1
    cdef uint8_t* load(self, int side, const Held* held, int slot) except NULL nogil
    cdef int pair(self) except -1 nogil
    cdef int retire(self, int64_t position) except -1 nogil
