"""The reads over the current stretch of one contig, in file order, each linked to its mate."""

import os
import tempfile

cimport cython
from libc.errno cimport errno
from libc.string cimport memcpy, memset
from posix.unistd cimport close, pread

from miscall.alignments._buffer cimport extend, release

# Only an amplicon some 50,000 reads deep needs more. The rest then waits in a temporary file.
MEMORY_LIMIT = 1 << 24

cdef enum:
    READ_AHEAD = 1 << 16  # bytes; a system call for each record would take longer than its walk


@cython.final
cdef class HeldReads:
    """Records go to one of two stores. Those that outlast a stretch are copied to the other."""

    def __cinit__(self):
        self.memory_limit = MEMORY_LIMIT
        self.stores[0].descriptor = self.stores[1].descriptor = -1

    def __dealloc__(self):
        for side in range(2):
            release(&self.stores[side].memory)
            if self.stores[side].descriptor >= 0:
                close(self.stores[side].descriptor)
        for slot in range(3):
            release(&self.scratch[slot])
        release(&self.row_bytes)
        release(&self.slots)

    cdef Held* add(self, const uint8_t* record, int32_t size, int32_t end) except NULL nogil:
        """Keep a record. The caller fills in the rest of its row."""
        cdef Store* store = &self.stores[self.side]
        if store.memory.size > self.memory_limit:
            with gil:
                self.spill(store)
        cdef Held* held = <Held*>extend(&self.row_bytes, sizeof(Held))
        held.offset, held.size, held.end = store.spilled + store.memory.size, size, end
        memcpy(extend(&store.memory, size), record, size)
        self.rows = <Held*>self.row_bytes.data
        self.count += 1
        self.size += size
        self.end = max(self.end, end)
        return held

    cdef int spill(self, Store* store) except -1:
        if store.descriptor < 0:
            store.descriptor, path = tempfile.mkstemp(prefix="miscall-")
            os.unlink(path)
        with open(store.descriptor, "wb", closefd=False) as file:
            file.seek(store.spilled)
            store.spilled += file.write(store.memory.data[:store.memory.size])
        store.memory.size = 0
        return 0

    cdef uint8_t* load(self, int side, const Held* held, int slot) except NULL nogil:
        """A record, which stays valid until the next call for this slot. The walk uses 0 and 1."""
        cdef Store* store = &self.stores[side]
        if held.offset >= store.spilled:
            return store.memory.data + (held.offset - store.spilled)
        cdef Buffer* scratch = &self.scratch[slot]
        cdef int64_t at = held.offset - self.scratch_start[slot]
        if 0 <= at <= scratch.size - held.size:
            return scratch.data + at
        # Reads come to slot 0 in the order of the file; their mates come in any order.
        cdef int64_t size = min(held.size + READ_AHEAD * (slot == 0), store.spilled - held.offset)
        scratch.size, self.scratch_start[slot] = 0, held.offset
        if pread(store.descriptor, extend(scratch, size), size, held.offset) < size:
            with gil:
                raise OSError(errno, os.strerror(errno))
        return scratch.data

    cdef int pair(self) except -1 nogil:
        """Link overlapping reads of one name, trusting neither TLEN, PNEXT nor the proper-pair flag.

        Two reads of one name on one strand are no pair, and neither is offered to a third.
        """
        cdef Py_ssize_t size = 4, index, slot
        cdef Held* read
        cdef Held* other = NULL
        while size < 2 * self.count:
            size *= 2
        self.slots.size = 0
        cdef int32_t* slots = <int32_t*>memset(extend(&self.slots, 4 * size), 0xFF, 4 * size)
        for index in range(self.count):
            read = &self.rows[index]
            if read.mate != WAITING:
                continue
            slot = read.molecule & (size - 1)
            while slots[slot] >= 0 and self.rows[slots[slot]].molecule != read.molecule:
                slot = (slot + 1) & (size - 1)
            other = &self.rows[slots[slot]] if slots[slot] >= 0 else NULL
            if not other or other.mate != WAITING or other.end <= read.start:
                slots[slot] = index
            elif other.reverse == read.reverse:
                read.mate = other.mate = ALONE
            else:
                read.mate, other.mate = slots[slot], index
        return 0

    cdef int retire(self, int64_t position) except -1 nogil:
        """Drop the reads that end by this position."""
        cdef Py_ssize_t count = self.count, index, mate
        cdef Held kept
        cdef Held* moved
        for index in range(count):
            mate = self.rows[index].mate
            if mate >= 0:
                self.rows[index].mate = WAITING if self.rows[mate].end > position else ALONE
        self.side = 1 - self.side
        self.stores[self.side].spilled = self.stores[self.side].memory.size = 0
        self.count = self.row_bytes.size = self.size = self.end = 0
        for index in range(count):
            if self.rows[index].end > position:
                kept = self.rows[index]
                moved = self.add(self.load(1 - self.side, &kept, 0), kept.size, kept.end)
                kept.offset = moved.offset
                moved[0] = kept
        for index in range(3):
            self.scratch[index].size = 0  # they are of the other store's file
        return 0
