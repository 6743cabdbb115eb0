"""Sixteen bytes as one SIMD vector, through the vector extension of GCC and Clang."""

from libc.stdint cimport uint8_t, uint64_t

cdef extern from *:
    """
    #include <stdint.h>
    #include <string.h>
    typedef uint8_t lanes __attribute__((vector_size(16)));
    typedef uint64_t lane_halves __attribute__((vector_size(16)));
    static inline lanes load(const uint8_t* at) { lanes v; memcpy(&v, at, 16); return v; }
    static inline void store(uint8_t* at, lanes v) { memcpy(at, &v, 16); }
    static inline lanes repeated(uint8_t x) { return (lanes){0} + x; }
    static inline lanes equal(lanes a, lanes b) { return (lanes)(a == b); }
    static inline lanes below(lanes a, lanes b) { return (lanes)(a < b); }
    static inline lanes halved(lanes v) { return v >> 1; }
    static inline lanes times(lanes v, uint8_t x) { return v * x; }
    static inline uint64_t half(lanes v, int i) { return ((lane_halves)v)[i]; }
    static inline lanes backwards(lanes v) {
        return (lanes)(lane_halves){__builtin_bswap64(half(v, 1)), __builtin_bswap64(half(v, 0))};
    }
    static inline lanes first_lanes(int n) {
        return below((lanes){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
                     repeated(n < 16 ? n : 16));
    }
    """
    ctypedef unsigned long long lanes  # to Cython, only a type that has the integer operators
    lanes load(const uint8_t* at) noexcept nogil
    void store(uint8_t* at, lanes v) noexcept nogil
    lanes repeated(uint8_t x) noexcept nogil
    # A comparison gives 255 where it holds, so subtracting it counts.
    lanes equal(lanes a, lanes b) noexcept nogil
    lanes below(lanes a, lanes b) noexcept nogil
    lanes first_lanes(int n) noexcept nogil
    lanes halved(lanes v) noexcept nogil
    lanes times(lanes v, uint8_t x) noexcept nogil
    lanes backwards(lanes v) noexcept nogil
    uint64_t half(lanes v, int i) noexcept nogil
    int trailing_zeros "__builtin_ctzll"(uint64_t) noexcept nogil

cdef enum:
    LANES = 16  # a loop spells it out, since Cython wants a literal for the step of a range


cdef inline bint any_lane(lanes v) noexcept nogil:
    return (half(v, 0) | half(v, 1)) != 0


cdef inline int lane_bits(lanes comparison) noexcept nogil:
    """A bit for each lane in which a comparison holds."""
    cdef uint64_t tops = 0x8080808080808080ULL, gather = 0x0002040810204081ULL
    return (
        (half(comparison, 0) & tops) * gather >> 56
        | (half(comparison, 1) & tops) * gather >> 56 << 8
    )


cdef inline int lane_sum(lanes v) noexcept nogil:
    """Of lanes below 128."""
    cdef uint64_t sums = half(v, 0) + half(v, 1), even = 0x00FF00FF00FF00FFULL
    return ((sums & even) + (sums >> 8 & even)) * 0x0001000100010001ULL >> 48
