"""The reads around a site, in a form that is quick to pass over in a deep pile."""

from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint64_t

from miscall.molecules.placed cimport GAP, NEIGHBOURHOOD, Difference, Placed
from miscall.molecules.readings cimport CLUSTER, Change

cdef struct Near:
    int32_t index, start, end  # of the held read
    uint8_t is_used
    uint8_t is_straight  # it has one operation, so no gap and no clip
    uint8_t is_noted  # the rest is set, from it and its mate
    uint8_t lot  # the first bits of its molecule's
    int32_t odd_start, odd_end  # around its gaps, clips and clusters of differences
    uint64_t mismatches  # a bit for each one's position, modulo 64


cdef inline void note_differences(Near* near, const Placed* placed, const Difference* differences) noexcept nogil:
    cdef int index
    cdef const Difference* its
    if not near.is_noted:
        near.is_noted, near.lot, near.odd_start = True, placed.molecule >> 56, INT32_MAX
    # The rest of a UMI family, and the far differences of a spliced read, aren't known here.
    if placed.has_tag or placed.end - placed.start > NEIGHBOURHOOD:
        _note_odd(near, 0, INT32_MAX)
    if placed.low < placed.first:
        _note_odd(near, placed.start - placed.first, placed.start)
    if placed.high > placed.last + 1:
        _note_odd(near, placed.end, placed.end + min(placed.high - placed.last, INT32_MAX - placed.end))
    for index in range(placed.count):
        its = &differences[index]
        near.mismatches |= 1ULL << (its.position & 63)
        if its.base == GAP:
            _note_odd(near, its.position, its.position + its.span)
        if index and its.position - its[-1].position <= 2 * CLUSTER:
            _note_odd(near, its[-1].position, its.position)


cdef inline void _note_odd(Near* near, int32_t start, int32_t end) noexcept nogil:
    near.odd_start, near.odd_end = min(near.odd_start, start), max(near.odd_end, end)


cdef inline bint may_show(const Near* near, const Change* change) noexcept nogil:
    return ((near.odd_start <= change.end + CLUSTER) & (near.odd_end >= change.start - CLUSTER)) | (
        (change.added == change.removed) & (near.mismatches >> (change.position & 63))
    )
