from libc.stdint cimport int32_t, int64_t

from miscall.alignments._buffer cimport Buffer
from miscall.classify.judging._observer cimport Observer
from miscall.classify.judging._tallies cimport FRAGMENT_BANDS


cdef class ProfileSampler(Observer):
    cdef object observed
    cdef const int64_t[::1] windows
    cdef int32_t[:, :, ::1] depths
    cdef int64_t own_start, own_end, last_window, last_row
    cdef Buffer substitutions, indels
    cdef int64_t band_calls[4][FRAGMENT_BANDS]

    cdef int64_t row_of(self, int64_t key) noexcept nogil
    cdef int note(self, Buffer* cells, int64_t cell) except -1 nogil
    cdef int hand_over(self) except -1
