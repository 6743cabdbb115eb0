"""Whether the end of a read that shows a base belongs beyond a gap or a clip that other reads have."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport *
from miscall.molecules.placed cimport Placed, code_at
from miscall.molecules.readings cimport offset_at

cdef enum:
    LONGEST_LAID_END = 40  # an aligner lays no longer end of a read across a gap
    SHORTEST_BREAK = 8  # fewer bases beyond a gap or in a clip may as well hold substitutions

cdef struct Break:  # a read that leaves the reference on its way to the site, and would show the base there
    const Placed* read
    int64_t position  # the last that it shares with the reads that go straight on
    int32_t offset  # of that base
    int32_t rest  # how many bases follow
    int32_t reads  # with such a break


cdef inline void note_breaks(const Placed* placed, int64_t site, int base, Break* found) noexcept nogil:
    """`found` has a place for gaps and one for clips, first on the site's left and then on its right."""
    cdef const Read* read = &placed.read
    cdef int64_t position = read.position, span, offset = 0, taken
    cdef int index, kind
    for index in range(read.cigar_length):
        kind = operation(read, index)
        span = operation_length(read, index) * consumes_reference(kind)
        taken = operation_length(read, index) * consumes_read(kind)
        if INSERTION <= kind <= INTRON and span + taken:
            _note(placed, site, base, position - 1, offset - 1, 1, &found[0])
            _note(placed, site, base, position + span, offset + taken, -1, &found[2])
        elif kind == SOFT_CLIP and taken >= SHORTEST_BREAK:
            if offset and placed.high == read.length:
                _note(placed, site, base, position - 1, offset - 1, 1, &found[1])
            elif not offset and placed.low == 0:
                _note(placed, site, base, position, taken, -1, &found[3])
        position, offset = position + span, offset + taken


cdef inline void _note(
    const Placed* placed, int64_t site, int base, int64_t position, int64_t offset, int step, Break* found
) noexcept nogil:
    cdef int64_t at_site = offset + site - position
    cdef int32_t rest = min(placed.read.length - 1 - offset if step > 0 else offset, LONGEST_LAID_END)
    if not 0 < (site - position) * step <= rest or at_site < 0 or base_at(&placed.read, at_site) != base:
        return
    found.reads += 1
    if found.reads == 1 or rest > found.rest or (rest == found.rest and placed.molecule > found.read.molecule):
        found.read, found.position, found.offset, found.rest = placed, position, offset, rest


cdef inline void forget_if_straight(Break* found, ReferenceWindow window, int step) noexcept nogil:
    """A cluster of substitutions is clipped too, or given gaps that cancel out. That is no break."""
    cdef int index, differing = 0
    for index in range(1, found.rest + 1 if found.reads else 0):
        differing += base_at(&found.read.read, found.offset + step * index) != code_at(window, found.position + step * index)
    found.reads *= 3 * differing > found.rest >= SHORTEST_BREAK


cdef inline bint fits_break(const Placed* placed, int64_t site, int32_t at_site, const Break* found) noexcept nogil:
    """Whether a read that is aligned straight up to the site reads from the break on as the broken one does."""
    if found.reads < 2 or offset_at(placed, site) != at_site:
        return False
    cdef int step = 1 if site > found.position else -1, index, differing = 0
    cdef int32_t offset = at_site - (site - found.position)
    if offset < 0 or offset_at(placed, found.position) != offset:
        return False
    if (placed.last - offset if step > 0 else offset - placed.first) > LONGEST_LAID_END:
        return False
    cdef int32_t rest = min(placed.read.length - 1 - offset if step > 0 else offset, found.rest)
    for index in range(1, rest + 1):
        differing += base_at(&placed.read, offset + step * index) != base_at(&found.read.read, found.offset + step * index)
    return differing <= rest // 10
