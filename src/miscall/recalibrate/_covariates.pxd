# What is known about a call without a reference, as one cell in each of five tables.
# Learning and applying share this code. layout.py names the axes; stored models depend on both.

from libc.stdint cimport uint8_t, uint16_t, uint32_t

from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport Read

cdef enum:
    TABLES = 5
    QUALITIES = 94
    OFFSET = 33  # from a quality in BAM to its character
    LAST_CYCLE = 1023
    NOT_A_BASE = 4
    UNUSABLE = 2  # Illumina marks calls that should not be used with this quality
    REACH = 5  # calls on each side that make up the local mean


cdef struct Calls:
    # In the order of the cycles. Both arrays can be read two places beyond either end.
    uint8_t* base
    uint8_t* quality
    uint32_t* quality_sum  # of the calls before each, modulo 2 ** 32
    const uint8_t* band
    const uint8_t* grade
    Py_ssize_t length
    Py_ssize_t first_cycle
    int mate
    int mean_step


cdef class CallBuffer:
    cdef Calls calls
    cdef Py_ssize_t _capacity
    cdef uint8_t[::1] _bases, _qualities
    cdef uint32_t[::1] _sums
    cdef const uint8_t[::1] _to_phred, _bands, _grades, _letter_codes
    cdef ReferenceWindow _window

    cdef int load_record(self, const Read* read) except -1 nogil
    cdef int load_text(self, const uint8_t* letters, const uint8_t* qualities,
                       Py_ssize_t length) except -1 nogil
    cdef int _spell_out(self, const Read* read) except -1 nogil
    cdef int _reserve(self, Py_ssize_t length) except -1 nogil
    cdef int _summarise(self) noexcept nogil


cdef inline int mean_step(uint32_t total, uint32_t count) noexcept nogil:
    return min(<int>(total // (2 * count)), 23)


cdef inline void find_cells(const Calls* calls, Py_ssize_t i, uint16_t* cells) noexcept nogil:
    cdef const uint8_t* around = calls.base + i - 2
    cdef const uint8_t* quality = calls.quality + i
    cdef int called = around[2] & 3
    cdef int band = calls.band[quality[0]]
    cdef int local = calls.mean_step
    cdef Py_ssize_t start = i - REACH, end = i + REACH + 1
    if start >= 0 and end <= calls.length:
        local = mean_step(calls.quality_sum[end] - calls.quality_sum[start] - quality[0], 2 * REACH)
    elif calls.length > 1:
        start, end = max(start, 0), min(end, calls.length)
        local = mean_step(calls.quality_sum[end] - calls.quality_sum[start] - quality[0],
                          end - start - 1)
    cells[0] = (quality[0] * 2 + calls.mate) * 4 + called
    cells[1] = (min(calls.first_cycle + i, <Py_ssize_t>LAST_CYCLE) * 2 + calls.mate) * 4 + band
    cells[2] = band << 8 | (around[0] & 3) << 6 | (around[1] & 3) << 4 | called << 2 | around[3] & 3
    cells[3] = (band * 4 + called) * 9 + calls.grade[calls.quality[i - 1]]
    cells[3] = cells[3] * 9 + calls.grade[quality[1]]
    cells[4] = (band * 24 + local) * 24 + calls.mean_step
