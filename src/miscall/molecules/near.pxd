"""The reads around a site, in a form that is quick to pass over in a very deep pile."""

from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint8_t, uint64_t

from miscall.molecules.placed cimport GAP, NEIGHBOURHOOD, Difference, Placed
from miscall.molecules.readings cimport CLUSTER

cdef struct Near:
    int32_t index, start, end  # of the held read
    uint8_t is_used
    uint8_t is_straight  # it has one operation, so no gap and no clip
    uint8_t is_noted  # the rest is set, from it and its mate
    uint8_t lot  # the first bits of its molecule's
    uint64_t mismatches  # a bit for each one's position, modulo 64
    uint64_t odd  # the `blocks` of its gaps, clips and clusters of differences


cdef inline uint64_t blocks(int64_t first, int64_t last) noexcept nogil:
    """A bit for each block of eight bases from one position to another, modulo 64."""
    cdef uint64_t bits = UINT64_MAX >> (63 - min((last >> 3) - (first >> 3), 63))
    return bits << (first >> 3 & 63) | bits >> (-(first >> 3) & 63)


cdef inline void note_differences(Near* near, const Placed* placed, const Difference* differences) noexcept nogil:
    cdef int index
    cdef const Difference* its
    near.is_noted, near.lot = True, placed.molecule >> 56
    # Neither the rest of a UMI family nor an intron is among the differences.
    if placed.has_tag or placed.end - placed.start > min(placed.read.length + CLUSTER, NEIGHBOURHOOD):
        near.odd = UINT64_MAX
    if placed.low < placed.first:
        near.odd |= blocks(placed.start - placed.first, placed.start)
    if placed.high > placed.last + 1:
        near.odd |= blocks(placed.end, <int64_t>placed.end + placed.high - placed.last)
    for index in range(placed.count):
        its = &differences[index]
        near.mismatches |= 1ULL << (its.position & 63)
        if its.base == GAP:
            near.odd |= blocks(its.position, its.position + its.span)
        if index and its.position - its[-1].position <= 2 * CLUSTER:
            near.odd |= blocks(its[-1].position, its.position)
