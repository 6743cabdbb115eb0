from libc.stdint cimport int64_t, uint8_t, uint32_t

from miscall.formats.tile_sums cimport TileSums

cdef enum:
    SURVEYED_CYCLES = 1000  # as survey.CYCLES
    SHORTEST_POLY_G = 8
    POLY_G_MISS = 4  # the Gs that make up for one other base in a tail


cdef class Surveyor:
    cdef int64_t[2][SURVEYED_CYCLES + 1] lengths, no_calls, poly_g
    cdef TileSums bases, tile_no_calls
    cdef readonly dict tiles

    cdef int64_t note_tile(self, const uint8_t* name, Py_ssize_t width, int bases) except -1 nogil
    cdef int add(self, uint32_t tile, int read, const uint8_t* letters, int length, int fragment) except -1 nogil


cdef inline int without_poly_g(const uint8_t* letters, int length) noexcept nogil:
    """The cycles before a tail of Gs, which two-colour instruments read when the signal is gone."""
    cdef int cycle, score = 0, best = SHORTEST_POLY_G - 1, kept = length
    for cycle in range(length - 1, -1, -1):
        score += 1 if letters[cycle] | 32 == b"g" else -POLY_G_MISS
        if score > best:
            best, kept = score, cycle
        elif score < -POLY_G_MISS or score < best - 4 * POLY_G_MISS:
            break
    return kept
