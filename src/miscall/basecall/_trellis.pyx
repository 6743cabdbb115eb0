"""The best sequence of each cluster under noise that links neighbouring cycles.

A cluster holds one template, or two of different brightness. Forward and backward max-sum passes
run over the 4 or 16 states of a cycle. The four channels of a cycle are one SIMD vector.
"""

from libc.math cimport sqrtf
from libc.stdlib cimport free, malloc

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

cdef enum:
    MIXED_ROUNDS = 2

cdef struct Noise:
    Py_ssize_t cycles
    const quad* within    # [cycle, 4]: the precision matrix's diagonal blocks
    const quad* forward   # [cycle, 4]: minus the block that links a base (row) to the next cycle
    const quad* backward  # [cycle, 4]: the same, to the previous cycle
    const quad* diagonal  # [cycle]
    const float* weight   # [cycle]: how much a cycle says about brightness; sums to 1
    const quad* probes    # [cycle, 4]: residual to the four offset components
    const quad* shapes    # [cycle, 4]: offset components to signal
    quad offset_variance
    float floor, growth, mixed_excess, second_variance

cdef struct Cluster:
    quad* raw
    quad* signal    # raw, less the cluster's offset
    quad* evidence  # the precision matrix times the signal
    quad* first     # best log score with each base of the brighter template
    quad* second
    quad* own       # [cycle, 4]: each state's own score
    quad* ahead     # [cycle, 4]: the forward pass
    float major, minor, variance


cdef inline float total(quad v) noexcept nogil:
    return (lane(v, 0) + lane(v, 1)) + (lane(v, 2) + lane(v, 3))


cdef inline quad peak(quad v) noexcept nogil:
    v = larger(v, gather(lane(v, 2), lane(v, 3), lane(v, 0), lane(v, 1)))
    return larger(v, gather(lane(v, 1), lane(v, 0), lane(v, 3), lane(v, 2)))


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


cdef quad[4] UNIT
UNIT[0], UNIT[1] = gather(1, 0, 0, 0), gather(0, 1, 0, 0)
UNIT[2], UNIT[3] = gather(0, 0, 1, 0), gather(0, 0, 0, 1)


cdef void weigh(const Noise* noise, Cluster* cluster) noexcept nogil:
    cdef Py_ssize_t c
    cdef const quad* y = cluster.signal
    cdef quad h
    for c in range(noise.cycles):
        h = times(noise.within + 4 * c, y[c])
        if c > 0:
            h = h - times(noise.forward + 4 * (c - 1), y[c - 1])
        if c + 1 < noise.cycles:
            h = h - times(noise.backward + 4 * (c + 1), y[c + 1])
        cluster.evidence[c] = h


cdef inline quad step_single(quad scores, const quad* links, quad square) noexcept nogil:
    cdef quad reached = larger(
        larger(spread(lane(scores, 0)) + square * links[0], spread(lane(scores, 1)) + square * links[1]),
        larger(spread(lane(scores, 2)) + square * links[2], spread(lane(scores, 3)) + square * links[3]),
    )
    return reached - spread(lane(reached, 0))


cdef void decode_single(const Noise* noise, Cluster* cluster) noexcept nogil:
    cdef quad major = spread(cluster.major), square = major * major, carried = spread(0)
    cdef Py_ssize_t c
    for c in range(noise.cycles):
        cluster.own[c] = major * cluster.evidence[c] - spread(0.5) * square * noise.diagonal[c]
        cluster.first[c] = carried + cluster.own[c]
        carried = step_single(cluster.first[c], noise.forward + 4 * c, square)
    carried = spread(0)
    for c in range(noise.cycles - 1, -1, -1):
        cluster.first[c] = cluster.first[c] + carried
        carried = step_single(carried + cluster.own[c], noise.backward + 4 * c, square)


cdef inline void step_mixed(
    const quad* scores, const quad* links, quad major, quad minor, quad* reached
) noexcept nogil:
    """Scores are [minor base][major base]; a state's light is major * base + minor * base."""
    cdef int a, b, target
    cdef quad link, row
    cdef quad[4] by_major, by_minor, through
    for target in range(4):
        for a in range(4):
            link = major * links[a] + minor * spread(lane(links[a], target))
            by_major[a] = major * link
            by_minor[a] = minor * link
        for b in range(4):
            row = scores[b]
            through[b] = by_minor[b] + larger(
                larger(spread(lane(row, 0)) + by_major[0], spread(lane(row, 1)) + by_major[1]),
                larger(spread(lane(row, 2)) + by_major[2], spread(lane(row, 3)) + by_major[3]),
            )
        reached[target] = larger(larger(through[0], through[1]), larger(through[2], through[3]))
    row = spread(lane(reached[0], 0))
    for target in range(4):
        reached[target] = reached[target] - row


cdef void decode_mixed(const Noise* noise, Cluster* cluster) noexcept nogil:
    cdef quad major = spread(cluster.major), minor = spread(cluster.minor), half = spread(0.5)
    cdef quad of_major, of_minor
    cdef quad[4] carried, scores
    cdef Py_ssize_t c
    cdef int b
    for b in range(4):
        carried[b] = spread(0)
    for c in range(noise.cycles):
        of_major = major * (cluster.evidence[c] - half * major * noise.diagonal[c])
        of_minor = minor * (cluster.evidence[c] - half * minor * noise.diagonal[c])
        for b in range(4):
            cluster.own[4 * c + b] = (
                of_major + spread(lane(of_minor, b)) - major * minor * noise.within[4 * c + b]
            )
            cluster.ahead[4 * c + b] = carried[b] + cluster.own[4 * c + b]
        step_mixed(cluster.ahead + 4 * c, noise.forward + 4 * c, major, minor, carried)
    for b in range(4):
        carried[b] = spread(0)
    for c in range(noise.cycles - 1, -1, -1):
        for b in range(4):
            scores[b] = cluster.ahead[4 * c + b] + carried[b]
        cluster.first[c] = larger(larger(scores[0], scores[1]), larger(scores[2], scores[3]))
        cluster.second[c] = gather(
            lane(peak(scores[0]), 0), lane(peak(scores[1]), 0),
            lane(peak(scores[2]), 0), lane(peak(scores[3]), 0),
        )
        for b in range(4):
            scores[b] = carried[b] + cluster.own[4 * c + b]
        step_mixed(scores, noise.backward + 4 * c, major, minor, carried)


cdef inline quad light(const Cluster* cluster, Py_ssize_t c) noexcept nogil:
    cdef quad expected = spread(cluster.major) * UNIT[best(cluster.first[c])]
    if cluster.minor > 0:
        expected = expected + spread(cluster.minor) * UNIT[best(cluster.second[c])]
    return expected


cdef float misfit(const Noise* noise, const Cluster* cluster) noexcept nogil:
    """The mean squared residual of the best sequence, in units of the noise."""
    cdef quad residual, pushed = spread(0), summed = spread(0)
    cdef Py_ssize_t c
    for c in range(noise.cycles):
        residual = cluster.signal[c] - light(cluster, c)
        summed = summed + residual * (times(noise.within + 4 * c, residual) - pushed - pushed)
        pushed = times(noise.forward + 4 * c, residual)
    return total(summed) / (4 * noise.cycles)


cdef inline float usual_variance(const Noise* noise, const Cluster* cluster) noexcept nogil:
    return noise.floor + noise.growth * (cluster.major ** 2 + cluster.minor ** 2)


cdef void refit(const Noise* noise, Cluster* cluster) noexcept nogil:
    """An EM step for the brightness of each template and for the cluster's offset."""
    cdef quad on_major = spread(0), on_minor = spread(0), shared = spread(0), offset = spread(0)
    cdef quad first, second, weight, expected
    cdef float sharpness = 1 / cluster.variance, same, a, b
    cdef Py_ssize_t c
    for c in range(noise.cycles):
        weight = spread(noise.weight[c])
        first = softmax(cluster.first[c], sharpness)
        on_major = on_major + weight * first * cluster.signal[c]
        expected = spread(cluster.major) * first
        if cluster.minor > 0:
            second = softmax(cluster.second[c], sharpness)
            on_minor = on_minor + weight * second * cluster.signal[c]
            shared = shared + weight * first * second
            expected = expected + spread(cluster.minor) * second
        offset = offset + times(noise.probes + 4 * c, cluster.raw[c] - expected)
    same = min(total(shared), 0.9)
    a = (total(on_major) - same * total(on_minor)) / (1 - same * same)
    b = (total(on_minor) - same * total(on_major)) / (1 - same * same)
    cluster.major = max(a, b, 1e-3)
    cluster.minor = max(min(a, b), 0)
    offset = offset * noise.offset_variance / (noise.offset_variance + spread(cluster.variance))
    for c in range(noise.cycles):
        cluster.signal[c] = cluster.raw[c] - times(noise.shapes + 4 * c, offset)
    weigh(noise, cluster)


cdef float call_cluster(const Noise* noise, Cluster* cluster) noexcept nogil:
    """Decode one cluster; returns its misfit as a single template."""
    cdef Py_ssize_t c
    cdef float single, usual, brightness = 0
    cdef int turn
    for c in range(noise.cycles):
        cluster.signal[c] = cluster.raw[c]
        brightness += noise.weight[c] * lane(peak(cluster.raw[c]), 0)
    cluster.major, cluster.minor = max(brightness, 1e-3), 0
    weigh(noise, cluster)
    decode_single(noise, cluster)
    single = misfit(noise, cluster)
    usual = usual_variance(noise, cluster)
    if single > noise.mixed_excess * usual:
        cluster.minor = min(sqrtf((single - usual) / noise.second_variance), 0.8 * cluster.major)
        cluster.major -= 0.3 * cluster.minor
        for turn in range(MIXED_ROUNDS):
            decode_mixed(noise, cluster)
            cluster.variance = max(misfit(noise, cluster), usual_variance(noise, cluster))
            refit(noise, cluster)
        decode_mixed(noise, cluster)
        cluster.variance = max(misfit(noise, cluster), usual_variance(noise, cluster))
    else:
        cluster.variance = (single + usual) / 2
        refit(noise, cluster)
        decode_single(noise, cluster)
    return single


def decode(
    const float[:, :, :] signal,
    const float[:, :, :, ::1] blocks,
    const float[:, ::1] diagonal,
    const float[::1] weight,
    const float[::1] offset_variance,
    float floor,
    float growth,
    float mixed_excess,
    float second_variance,
    unsigned char[:, ::1] bases,
    float[:, ::1] margins,
    float[:, ::1] fits,
    float[:, :, ::1] residuals=None,
):
    cdef Py_ssize_t cycles = signal.shape[0], n, c
    cdef Noise noise = Noise(
        cycles,
        <const quad*>&blocks[0, 0, 0, 0], <const quad*>&blocks[1, 0, 0, 0],
        <const quad*>&blocks[2, 0, 0, 0], <const quad*>&diagonal[0, 0], &weight[0],
        <const quad*>&blocks[3, 0, 0, 0], <const quad*>&blocks[4, 0, 0, 0],
        (<const quad*>&offset_variance[0])[0], floor, growth, mixed_excess, second_variance,
    )
    cdef quad* room = <quad*>malloc(13 * cycles * sizeof(quad))
    if room == NULL:
        raise MemoryError
    cdef Cluster cluster = Cluster(
        room, room + cycles, room + 2 * cycles, room + 3 * cycles, room + 4 * cycles,
        room + 5 * cycles, room + 9 * cycles, 0, 0, 0,
    )
    cdef quad scores
    cdef int base
    cdef bint keep_residuals = residuals is not None
    with nogil:
        for n in range(signal.shape[2]):
            for c in range(cycles):
                cluster.raw[c] = gather(signal[c, 0, n], signal[c, 1, n], signal[c, 2, n], signal[c, 3, n])
            fits[n, 2] = call_cluster(&noise, &cluster)
            fits[n, 0], fits[n, 1], fits[n, 3] = cluster.major, cluster.minor, cluster.variance
            for c in range(cycles):
                scores = cluster.first[c]
                base = best(scores)
                bases[n, c] = base
                scores = peak(scores) - peak(scores - spread(1e30) * UNIT[base])
                margins[n, c] = lane(scores, 0) / cluster.variance
                if keep_residuals:
                    (<quad*>&residuals[n, c, 0])[0] = cluster.raw[c] - light(&cluster, c)
    free(room)
