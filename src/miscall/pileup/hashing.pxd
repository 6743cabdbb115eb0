"""Random numbers that a value always draws, and a table that is looked up by them."""

from libc.stdint cimport int32_t, uint64_t

from miscall.alignments._buffer cimport Buffer, extend_with_zeros

cdef struct Slot:
    uint64_t key  # 0 while it is free
    int32_t index
    float counts[2]


cdef inline uint64_t mix(uint64_t value) noexcept nogil:
    value = (value ^ value >> 31) * 0x9E3779B97F4A7C15ULL
    value = (value ^ value >> 29) * 0xBF58476D1CE4E5B9ULL
    return value ^ value >> 32


cdef inline int empty_table(Buffer* table, Py_ssize_t keys) except -1 nogil:
    """With room for so many."""
    cdef Py_ssize_t size = 16
    while size < 2 * keys:
        size *= 2
    table.size = 0
    extend_with_zeros(table, size * sizeof(Slot))
    return 0


cdef inline Slot* slot_for(Buffer* table, uint64_t key) noexcept nogil:
    """The key must be a hash. A new one gets a slot of zeros."""
    cdef Slot* slots = <Slot*>table.data
    cdef uint64_t mask = table.size // sizeof(Slot) - 1, at = key >> 1 & mask
    key |= 1
    while slots[at].key and slots[at].key != key:
        at = (at + 1) & mask
    slots[at].key = key
    return &slots[at]
