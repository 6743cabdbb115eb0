"""The best sequence of each cluster under noise that links neighbouring cycles.

A cluster holds one template, or two of different brightness. Forward and backward max-sum passes
run over the states of a cycle: its base, then for a doubtful cluster either the last two bases or
the bases of both templates. The four channels of a cycle are one SIMD vector.
"""

from libc.math cimport logf, sqrtf
from libc.stdlib cimport free, malloc

from miscall.basecall._quad cimport (
    best, gather, lane, larger, peak, peaks, quad, softmax, spread, times, total,
)

cdef enum:
    PASSES = 3  # of EM over a doubtful cluster; more change almost no base call
    SURE = 9  # A cluster whose margins all reach this (odds of 8,000) is not refined.
    PLAUSIBLE = 12  # Noise alone stays under this squared residual in 98% of cycles.
    STRAY = 14  # the log odds that a cluster with no residual at all is not stray light

cdef struct Precision:
    # The inverse covariance of the noise, as [cycle, 4] blocks with a row for each base.
    const quad* within
    const quad* forward    # minus the block that links this cycle to the next
    const quad* backward   # the same, to the previous cycle
    const quad* forward2   # and to the cycles that are two away
    const quad* backward2
    const quad* probes     # residual to the four offset components
    const quad* shapes     # offset components to signal
    const quad* leftover   # the inverse of `within`
    const quad* diagonal   # [cycle]
    quad offset_variance

cdef struct Noise:
    Py_ssize_t cycles
    Precision near  # links neighbouring cycles only
    Precision far
    const float* weight  # [cycle]: how much a cycle says about brightness; sums to 1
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


cdef void weigh(const Noise* noise, const Precision* links, Cluster* cluster) noexcept nogil:
    cdef Py_ssize_t c
    cdef const quad* y = cluster.signal
    cdef quad* h = cluster.evidence
    cdef quad energy = spread(0)
    h[0] = times(links.within, y[0])
    for c in range(1, noise.cycles):
        h[c] = times(links.within + 4 * c, y[c]) - times(links.forward + 4 * (c - 1), y[c - 1])
        h[c - 1] = h[c - 1] - times(links.backward + 4 * c, y[c])
    if links == &noise.far:
        for c in range(2, noise.cycles):
            h[c] = h[c] - times(links.forward2 + 4 * (c - 2), y[c - 2])
            h[c - 2] = h[c - 2] - times(links.backward2 + 4 * c, y[c])
    for c in range(noise.cycles):
        energy = energy + h[c] * y[c]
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
        own[c] = major * cluster.evidence[c] - spread(0.5) * square * noise.near.diagonal[c]
    # Each pass waits for its own last step, so the two run side by side.
    for c in range(cycles):
        back = cycles - 1 - c
        ahead = ahead + own[c]
        first[c], rest[back] = ahead, behind
        ahead = step_single(ahead, noise.near.forward + 4 * c, square)
        behind = step_single(behind + own[back], noise.near.backward + 4 * back, square)
    for c in range(cycles):
        first[c] = first[c] + rest[c]


cdef inline void step_pair(
    const quad* scores, const quad* near, const quad* far, quad square, quad* reached
) noexcept nogil:
    """From scores [earlier base][base] to scores [base][following base]."""
    cdef quad a = square * far[0], c = square * far[1], g = square * far[2], t = square * far[3]
    cdef int b
    for b in range(4):
        reached[b] = square * near[b] + larger(
            larger(spread(lane(scores[0], b)) + a, spread(lane(scores[1], b)) + c),
            larger(spread(lane(scores[2], b)) + g, spread(lane(scores[3], b)) + t),
        )


cdef void decode_pairs(const Noise* noise, Cluster* cluster) noexcept nogil:
    """One template, under noise that also links cycles two apart. It needs two cycles."""
    cdef const Precision* links = &noise.far
    cdef quad major = spread(cluster.major), square = major * major, rest
    cdef quad* own = cluster.own
    cdef quad* ahead = cluster.ahead  # [cycle][previous base][base]
    cdef quad[4] behind, reached      # [previous base][base], without their own scores
    cdef Py_ssize_t c, last = noise.cycles - 1
    cdef int b
    for c in range(noise.cycles):
        own[c] = major * cluster.evidence[c] - spread(0.5) * square * links.diagonal[c]
    for b in range(4):
        ahead[4 + b] = spread(lane(own[0], b)) + own[1] + square * links.forward[b]
        behind[b] = spread(0)
    for c in range(1, last):
        step_pair(ahead + 4 * c, links.forward + 4 * c, links.forward2 + 4 * (c - 1), square, reached)
        for b in range(4):
            ahead[4 * c + 4 + b] = reached[b] + own[c + 1]
    for c in range(last, 0, -1):
        for b in range(4):
            reached[b] = ahead[4 * c + b] + behind[b]
        cluster.first[c] = larger(larger(reached[0], reached[1]), larger(reached[2], reached[3]))
        if c == 1:
            break
        for b in range(4):
            reached[b] = behind[b] + own[c] + square * links.forward[4 * (c - 1) + b]
        for b in range(4):
            rest = square * links.forward2[4 * (c - 2) + b]
            behind[b] = peaks(reached[0] + rest, reached[1] + rest, reached[2] + rest, reached[3] + rest)
    cluster.first[0] = peaks(reached[0], reached[1], reached[2], reached[3])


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
        of_major = major * (cluster.evidence[c] - half * major * noise.near.diagonal[c])
        of_minor = minor * (cluster.evidence[c] - half * minor * noise.near.diagonal[c])
        for b in range(4):
            cluster.own[4 * c + b] = (
                of_major + spread(lane(of_minor, b)) - major * minor * noise.near.within[4 * c + b]
            )
            cluster.ahead[4 * c + b] = carried[b] + cluster.own[4 * c + b]
        step_mixed(cluster.ahead + 4 * c, noise.near.forward + 4 * c, major, minor, carried)
    for b in range(4):
        carried[b] = spread(0)
    for c in range(noise.cycles - 1, -1, -1):
        for b in range(4):
            scores[b] = cluster.ahead[4 * c + b] + carried[b]
        cluster.first[c] = larger(larger(scores[0], scores[1]), larger(scores[2], scores[3]))
        cluster.second[c] = peaks(scores[0], scores[1], scores[2], scores[3])
        for b in range(4):
            scores[b] = carried[b] + cluster.own[4 * c + b]
        step_mixed(scores, noise.near.backward + 4 * c, major, minor, carried)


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


cdef void refit(const Noise* noise, const Precision* links, Cluster* cluster) noexcept nogil:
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
        offset = offset + times(links.probes + 4 * c, cluster.raw[c] - expected)
    same = min(total(shared), 0.9)
    a = (total(on_major) - same * total(on_minor)) / (1 - same * same)
    b = (total(on_minor) - same * total(on_major)) / (1 - same * same)
    cluster.major = max(a, b, 1e-3)
    cluster.minor = max(min(a, b), 0)
    offset = offset * links.offset_variance / (links.offset_variance + spread(cluster.variance))
    for c in range(noise.cycles):
        cluster.signal[c] = cluster.raw[c] - times(links.shapes + 4 * c, offset)
    weigh(noise, links, cluster)


cdef float decode_roughly(const Noise* noise, Cluster* cluster) noexcept nogil:
    """Decode a cluster as one template without an offset; returns its misfit."""
    cdef Py_ssize_t c
    cdef float brightness = 0
    for c in range(noise.cycles):
        cluster.signal[c] = cluster.raw[c]
        brightness += noise.weight[c] * lane(peak(cluster.raw[c]), 0)
    cluster.major, cluster.minor = max(brightness, 1e-3), 0
    weigh(noise, &noise.near, cluster)
    decode_single(noise, cluster)
    return misfit(noise, cluster)


cdef void refine(const Noise* noise, Cluster* cluster, float single) noexcept nogil:
    cdef float usual = usual_variance(noise, cluster)
    cdef int turn
    if single <= noise.mixed_excess * usual:
        cluster.variance = (single + usual) / 2
        for turn in range(PASSES):
            if not read_calls(noise, cluster) or turn == PASSES - 1 or noise.cycles == 1:
                return
            refit(noise, &noise.far, cluster)
            decode_pairs(noise, cluster)
    cluster.minor = min(sqrtf((single - usual) / noise.second_variance), 0.8 * cluster.major)
    cluster.major -= 0.3 * cluster.minor
    for turn in range(PASSES):
        if turn:
            refit(noise, &noise.near, cluster)
        decode_mixed(noise, cluster)
        cluster.variance = max(misfit(noise, cluster), usual_variance(noise, cluster))
        if not read_calls(noise, cluster):
            break


cdef void doubt_misfits(const Noise* noise, Cluster* cluster) noexcept nogil:
    """Lower the margin where the best bases leave more than noise in a cycle."""
    cdef Py_ssize_t c
    cdef float left, signal, ceiling, sharpness = 1 / cluster.variance
    subtract_calls(noise, cluster, cluster.signal, cluster.signal)
    weigh(noise, &noise.near, cluster)
    for c in range(noise.cycles):
        left = total(cluster.evidence[c] * times(noise.near.leftover + 4 * c, cluster.evidence[c]))
        left *= sharpness
        if left > PLAUSIBLE:
            # The log odds against stray light, which seldom lands much nearer to a base than to
            # darkness, and seldom within the reach of noise.
            signal = sharpness * cluster.major ** 2 * total(noise.near.diagonal[c]) / 4
            ceiling = 3 * logf(max(signal / left, 1)) + max(STRAY - left / 2, 0)
            cluster.margins[c] = min(cluster.margins[c] * PLAUSIBLE / left, ceiling)


cdef void subtract_calls(
    const Noise* noise, const Cluster* cluster, const quad* signal, quad* left
) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(noise.cycles):
        left[c] = signal[c] - spread(cluster.major) * UNIT[cluster.bases[c]]
        if cluster.minor > 0:
            left[c] = left[c] - spread(cluster.minor) * UNIT[best(cluster.second[c])]


cdef Precision precision(const float[:, :, :, ::1] blocks, const float[:, ::1] rows):
    cdef const quad* block = <const quad*>&blocks[0, 0, 0, 0]
    cdef const quad* row = <const quad*>&rows[0, 0]
    cdef Py_ssize_t n = 4 * blocks.shape[1]
    return Precision(
        block, block + n, block + 2 * n, block + 3 * n, block + 4 * n, block + 5 * n,
        block + 6 * n, block + 7 * n, row + 1, row[0],
    )


def decode(
    tuple near,
    tuple far,
    const float[::1] weight,
    float floor,
    float growth,
    float mixed_excess,
    float second_variance,
    const float[:, :, :] signal,
    float[:, ::1] fits,
    unsigned char[:, ::1] bases=None,
    float[:, ::1] margins=None,
    float[:, :, ::1] residuals=None,
):
    cdef Py_ssize_t cycles = signal.shape[0], n, c
    cdef Noise noise = Noise(
        cycles, precision(near[0], near[1]), precision(far[0], far[1]), &weight[0],
        floor, growth, mixed_excess, second_variance,
    )
    cdef quad* room = <quad*>malloc(14 * cycles * sizeof(quad))
    if room == NULL:
        raise MemoryError
    cdef Cluster cluster = Cluster(
        room, room + cycles, room + 2 * cycles, room + 3 * cycles, room + 4 * cycles,
        room + 5 * cycles, room + 9 * cycles, <int*>(room + 13 * cycles), NULL, 0, 0, 0, 0,
    )
    cdef unsigned char* row
    cdef bint keep_residuals = residuals is not None, rough = bases is None
    with nogil:
        for n in range(signal.shape[2]):
            for c in range(cycles):
                cluster.raw[c] = gather(
                    signal[c, 0, n], signal[c, 1, n], signal[c, 2, n], signal[c, 3, n]
                )
            fits[n, 2] = decode_roughly(&noise, &cluster)
            if rough:
                fits[n, 0] = cluster.major
                continue
            cluster.margins = &margins[n, 0]
            refine(&noise, &cluster, fits[n, 2])
            doubt_misfits(&noise, &cluster)
            fits[n, 0], fits[n, 1], fits[n, 3] = cluster.major, cluster.minor, cluster.variance
            row = &bases[n, 0]
            for c in range(cycles):
                row[c] = cluster.bases[c]
            if keep_residuals:
                subtract_calls(&noise, &cluster, cluster.raw, <quad*>&residuals[n, 0, 0])
    free(room)
