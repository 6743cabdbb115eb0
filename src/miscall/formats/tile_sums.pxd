"""A sum for each tile, in a hash table that grows without the GIL."""

from libc.stdint cimport int64_t, uint32_t

from miscall.alignments._buffer cimport Buffer, extend_with_zeros, release

cdef struct TileSum:
    int64_t key, total  # a `tile_id` of read_names.pxd; 0 marks a free slot

cdef struct TileSums:  # starts as zeros; its owner releases `slots`
    Buffer slots
    Py_ssize_t used


cdef inline int add_to_tile(TileSums* sums, uint32_t key, int64_t amount) except -1 nogil:
    if not key:
        return 0
    if 2 * (sums.used + 1) * sizeof(TileSum) > <size_t>sums.slots.size:
        _grow(sums)
    cdef TileSum* slot = _slot_of(&sums.slots, key)
    sums.used += not slot.key
    slot.key = key
    slot.total += amount
    return 0


cdef inline TileSum* _slot_of(const Buffer* table, int64_t key) noexcept nogil:
    cdef TileSum* slots = <TileSum*>table.data
    cdef size_t mask = table.size // sizeof(TileSum) - 1, at = key * 0x9E3779B97F4A7C15ULL >> 32
    while slots[at & mask].key != key and slots[at & mask].key:
        at += 1
    return &slots[at & mask]


cdef inline int _grow(TileSums* sums) except -1 nogil:
    cdef Buffer larger = Buffer(NULL, 0, 0)
    cdef TileSum* slots = <TileSum*>sums.slots.data
    cdef size_t at
    extend_with_zeros(&larger, max(2 * sums.slots.size, 1 << 12))
    for at in range(sums.slots.size // sizeof(TileSum)):
        if slots[at].key:
            _slot_of(&larger, slots[at].key)[0] = slots[at]
    release(&sums.slots)
    sums.slots = larger
    return 0


cdef inline dict tile_totals(const TileSums* sums):
    cdef TileSum* slots = <TileSum*>sums.slots.data
    cdef size_t at
    return {
        slots[at].key: slots[at].total
        for at in range(sums.slots.size // sizeof(TileSum))
        if slots[at].key
    }
