"""Hold each read until its mate arrives or the input has passed its end."""

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawMalloc
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy

from miscall.alignments.record cimport (
    MATE_UNMAPPED, PAIRED, REVERSE, Read, genome_key, parse, reference_end,
)


cdef class MateTable:
    """An open-addressed table by read name. Feed it the used reads, in coordinate order."""

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.size):
            PyMem_RawFree(self.slots[index].record)
        PyMem_RawFree(self.slots)
        PyMem_RawFree(self.handed_out)

    cdef int pair(self, const Read* read, Read* mate) except -1 nogil:
        """1 if an earlier read of this name, on the other strand, spans this read's start.

        `mate` is then that read, and stays valid until the next call. Two reads of one name on
        one strand are no pair, and neither is offered to a third.
        """
        if read.flag & (PAIRED | MATE_UNMAPPED) != PAIRED:
            return 0
        cdef int64_t key = genome_key(read.contig, read.position)
        if 2 * self.filled >= self.size:
            self.sweep(key)
        cdef uint64_t name_hash = hash_name(read)
        cdef Py_ssize_t index = name_hash & (self.size - 1)
        cdef Held* held = &self.slots[index]
        while held.name_hash:
            if held.name_hash == name_hash and held.record and held.end_key > key:
                parse(held.record, mate)
                if mate.name_length == read.name_length and not memcmp(
                    mate.name, read.name, read.name_length
                ):
                    PyMem_RawFree(self.handed_out)
                    self.handed_out = held.record
                    held.record = NULL
                    return (mate.flag ^ read.flag) & REVERSE != 0
            index = (index + 1) & (self.size - 1)
            held = &self.slots[index]
        held.record = <uint8_t*>PyMem_RawMalloc(read.size)
        if not held.record:
            raise MemoryError
        memcpy(held.record, read.record, read.size)
        held.name_hash = name_hash
        held.end_key = genome_key(read.contig, min(reference_end(read), <int64_t>0x7FFFFFFF))
        self.filled += 1
        return 0

    cdef int sweep(self, int64_t key) except -1 nogil:
        """Drop the reads that end before `key`, and leave the table at most a quarter full."""
        cdef Py_ssize_t alive = 0, size = 128, index, slot
        for index in range(self.size):
            if self.slots[index].end_key <= key:
                PyMem_RawFree(self.slots[index].record)
                self.slots[index].record = NULL
            alive += self.slots[index].record != NULL
        while size < 4 * alive:
            size *= 2
        cdef Held* slots = <Held*>PyMem_RawCalloc(size, sizeof(Held))
        if not slots:
            raise MemoryError
        for index in range(self.size):
            if self.slots[index].record:
                slot = self.slots[index].name_hash & (size - 1)
                while slots[slot].name_hash:
                    slot = (slot + 1) & (size - 1)
                slots[slot] = self.slots[index]
        PyMem_RawFree(self.slots)
        self.slots = slots
        self.size = size
        self.filled = alive
        return 0


cdef inline uint64_t hash_name(const Read* read) noexcept nogil:
    """Never 0, which marks a free slot."""
    cdef uint64_t value = 0, word
    cdef int done = 0
    while done < read.name_length:
        if read.name_length - done >= 8:
            memcpy(&word, read.name + done, 8)
            done += 8
        else:
            word = 0
            while done < read.name_length:
                word = word << 8 | read.name[done]
                done += 1
        value = (value ^ word) * 0x9E3779B97F4A7C15ULL
        value ^= value >> 32
    return value | 1ULL << 63
