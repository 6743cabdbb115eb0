"""Four floats as one SIMD vector, through the vector extension of GCC and Clang."""

cdef extern from *:
    """
    typedef float quad __attribute__((vector_size(16), aligned(4)));
    #ifdef __SSE__
    #include <xmmintrin.h>
    #define larger(a, b) ((quad)_mm_max_ps(a, b))
    #else
    static inline quad larger(quad a, quad b) {
        for (int i = 0; i < 4; i++) a[i] = a[i] > b[i] ? a[i] : b[i];
        return a;
    }
    #endif
    static inline quad gather(float a, float b, float c, float d) { return (quad){a, b, c, d}; }
    static inline quad spread(float x) { return gather(x, x, x, x); }
    #define lane(v, i) ((v)[i])
    """
    ctypedef float quad
    quad larger(quad a, quad b) noexcept nogil
    quad gather(float a, float b, float c, float d) noexcept nogil
    quad spread(float x) noexcept nogil
    float lane(quad v, int i) noexcept nogil


cdef inline float total(quad v) noexcept nogil:
    return (lane(v, 0) + lane(v, 1)) + (lane(v, 2) + lane(v, 3))


cdef inline quad peak(quad v) noexcept nogil:
    v = larger(v, gather(lane(v, 2), lane(v, 3), lane(v, 0), lane(v, 1)))
    return larger(v, gather(lane(v, 1), lane(v, 0), lane(v, 3), lane(v, 2)))


cdef inline quad peaks(quad a, quad b, quad c, quad d) noexcept nogil:
    """The largest value of each."""
    a = larger(
        gather(lane(a, 0), lane(b, 0), lane(a, 1), lane(b, 1)),
        gather(lane(a, 2), lane(b, 2), lane(a, 3), lane(b, 3)),
    )
    c = larger(
        gather(lane(c, 0), lane(d, 0), lane(c, 1), lane(d, 1)),
        gather(lane(c, 2), lane(d, 2), lane(c, 3), lane(d, 3)),
    )
    return larger(
        gather(lane(a, 0), lane(a, 1), lane(c, 0), lane(c, 1)),
        gather(lane(a, 2), lane(a, 3), lane(c, 2), lane(c, 3)),
    )


cdef inline int best(quad v) noexcept nogil:
    cdef float top = lane(peak(v), 0)
    cdef int a = lane(v, 0) < top, c = lane(v, 1) < top, g = lane(v, 2) < top
    return a + (a & c) + (a & c & g)


cdef inline quad times(const quad* rows, quad v) noexcept nogil:
    return (rows[0] * spread(lane(v, 0)) + rows[1] * spread(lane(v, 1))) + (
        rows[2] * spread(lane(v, 2)) + rows[3] * spread(lane(v, 3))
    )


cdef inline quad softmax(quad scores, float sharpness) noexcept nogil:
    """With (1 + x/16)^16 for exp(x)."""
    cdef quad v = larger(spread(1) + (scores - peak(scores)) * spread(sharpness / 16), spread(0))
    v = v * v
    v = v * v
    v = v * v
    v = v * v
    return v / spread(total(v))
