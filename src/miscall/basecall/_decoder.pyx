"""The best sequence of each cluster under noise that links neighbouring cycles.

A cluster holds one template, or two of different brightness. Forward and backward max-sum passes
run over the 4 or 16 states of a cycle. The four channels of a cycle are one SIMD vector.
"""

from libc.math cimport sqrtf
from libc.stdlib cimport free, malloc

from miscall.basecall._quad cimport (
    best, gather, lane, larger, peak, quad, softmax, spread, times, total,
)

cdef enum:
    MIXED_PASSES = 3
    SURE = 9  # A cluster whose margins all reach this is not refined.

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
    int* bases
    float* margins
    float major, minor, variance, energy


cdef quad[4] UNIT
UNIT[0], UNIT[1] = gather(1, 0, 0, 0), gather(0, 1, 0, 0)
UNIT[2], UNIT[3] = gather(0, 0, 1, 0), gather(0, 0, 0, 1)


cdef void weigh(const Noise* noise, Cluster* cluster) noexcept nogil:
    cdef Py_ssize_t c
    cdef const quad* y = cluster.signal
    cdef quad h, pushed = spread(0), energy = spread(0)
    for c in range(noise.cycles):
        h = times(noise.within + 4 * c, y[c]) - pushed
        pushed = times(noise.forward + 4 * c, y[c])
        if c + 1 < noise.cycles:
            h = h - times(noise.backward + 4 * (c + 1), y[c + 1])
        cluster.evidence[c] = h
        energy = energy + h * y[c]
    cluster.energy = total(energy)


cdef inline quad step_single(quad scores, const quad* links, quad square) noexcept nogil:
    cdef quad a = spread(lane(scores, 0)) + square * links[0]
    cdef quad c = spread(lane(scores, 1)) + square * links[1]
    cdef quad g = spread(lane(scores, 2)) + square * links[2]
    cdef quad t = spread(lane(scores, 3)) + square * links[3]
    return larger(larger(a, c), larger(g, t))


cdef void decode_single(const Noise* noise, Cluster* cluster) noexcept nogil:
    cdef quad major = spread(cluster.major), square = major * major
    cdef quad ahead = spread(0), behind = spread(0)
    cdef Py_ssize_t c, back, cycles = noise.cycles
    cdef quad* own = cluster.own
    cdef quad* first = cluster.first
    cdef quad* rest = cluster.ahead
    for c in range(cycles):
        own[c] = major * cluster.evidence[c] - spread(0.5) * square * noise.diagonal[c]
    # Each pass waits for its own last step, so the two run side by side.
    for c in range(cycles):
        back = cycles - 1 - c
        ahead = ahead + own[c]
        first[c], rest[back] = ahead, behind
        ahead = step_single(ahead, noise.forward + 4 * c, square)
        behind = step_single(behind + own[back], noise.backward + 4 * back, square)
    for c in range(cycles):
        first[c] = first[c] + rest[c]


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


cdef inline float misfit(const Noise* noise, const Cluster* cluster) noexcept nogil:
    """The mean squared residual of the best sequence, in units of the noise."""
    return max(cluster.energy - 2 * lane(peak(cluster.first[0]), 0), 0) / (4 * noise.cycles)


cdef bint read_calls(const Noise* noise, Cluster* cluster) noexcept nogil:
    """Fill in the bases and their margins; true if a call is in doubt. The loop vectorises."""
    cdef const float* scores = <const float*>cluster.first
    cdef float* margins = cluster.margins
    cdef int* bases = cluster.bases
    cdef float a, c, g, t, left, right, margin, sharpness = 1 / cluster.variance
    cdef int doubts = 0
    cdef Py_ssize_t at
    for at in range(noise.cycles):
        a, c, g, t = scores[4 * at], scores[4 * at + 1], scores[4 * at + 2], scores[4 * at + 3]
        left, right = max(a, c), max(g, t)
        margin = sharpness * (max(left, right) - max(min(left, right), min(a, c), min(g, t)))
        bases[at] = (right > left) * (2 + (t > g)) + (right <= left) * (c > a)
        margins[at] = margin
        doubts += margin < <float>SURE
    return doubts > 0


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
    if single <= noise.mixed_excess * usual:
        cluster.variance = (single + usual) / 2
        if read_calls(noise, cluster):
            refit(noise, cluster)
            decode_single(noise, cluster)
            read_calls(noise, cluster)
        return single
    cluster.minor = min(sqrtf((single - usual) / noise.second_variance), 0.8 * cluster.major)
    cluster.major -= 0.3 * cluster.minor
    for turn in range(MIXED_PASSES):
        if turn:
            refit(noise, cluster)
        decode_mixed(noise, cluster)
        cluster.variance = max(misfit(noise, cluster), usual_variance(noise, cluster))
        if not read_calls(noise, cluster):
            break
    return single


cdef void store_residuals(const Noise* noise, const Cluster* cluster, quad* left) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(noise.cycles):
        left[c] = cluster.raw[c] - spread(cluster.major) * UNIT[cluster.bases[c]]
        if cluster.minor > 0:
            left[c] = left[c] - spread(cluster.minor) * UNIT[best(cluster.second[c])]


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
    cdef quad* room = <quad*>malloc(14 * cycles * sizeof(quad))
    if room == NULL:
        raise MemoryError
    cdef Cluster cluster = Cluster(
        room, room + cycles, room + 2 * cycles, room + 3 * cycles, room + 4 * cycles,
        room + 5 * cycles, room + 9 * cycles, <int*>(room + 13 * cycles), NULL, 0, 0, 0, 0,
    )
    cdef unsigned char* row
    cdef bint keep_residuals = residuals is not None
    with nogil:
        for n in range(signal.shape[2]):
            for c in range(cycles):
                cluster.raw[c] = gather(
                    signal[c, 0, n], signal[c, 1, n], signal[c, 2, n], signal[c, 3, n]
                )
            cluster.margins = &margins[n, 0]
            fits[n, 2] = call_cluster(&noise, &cluster)
            fits[n, 0], fits[n, 1], fits[n, 3] = cluster.major, cluster.minor, cluster.variance
            row = &bases[n, 0]
            for c in range(cycles):
                row[c] = cluster.bases[c]
            if keep_residuals:
                store_residuals(&noise, &cluster, <quad*>&residuals[n, 0, 0])
    free(room)
