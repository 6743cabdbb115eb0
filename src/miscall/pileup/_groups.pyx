"""Number the read groups as they appear."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t, uint64_t

from miscall.alignments.record cimport FIXED_SIZE, Read, find_tag, parse

cdef enum:
    SLOTS = 4096  # a cache, so that only a group's first read needs the GIL


cdef class ReadGroups:
    """One for each thread. They share `numbers`, which is by name, or "" for reads without one."""

    cdef dict numbers
    cdef uint64_t[SLOTS] hashes
    cdef int32_t[SLOTS] cached

    def __init__(self, numbers):
        self.numbers = numbers

    def list_records(self, uint8_t[::1] chunk):
        """A row of offset and group for each record."""
        cdef int32_t[:, ::1] rows = np.empty((len(chunk) // FIXED_SIZE + 1, 2), np.int32)
        cdef Py_ssize_t offset = 0, count = 0, length, slot
        cdef uint64_t value
        cdef const uint8_t* name
        cdef Read read
        with nogil:
            while offset < chunk.shape[0]:
                parse(&chunk[offset], &read)
                name = find_tag(&read, b"RG")
                name = name + 3 if name and name[2] == b"Z" else <const uint8_t*>b""
                value, length = 1, 0
                while name[length]:
                    value = (value ^ name[length]) * 0x9E3779B97F4A7C15ULL
                    length += 1
                slot = (value >> 40) % SLOTS
                if self.hashes[slot] != value or not value:
                    with gil:
                        text = name[:length].decode("utf-8", "surrogateescape")
                        self.cached[slot] = self.numbers.setdefault(text, len(self.numbers))
                    self.hashes[slot] = value
                rows[count, 0], rows[count, 1] = offset, self.cached[slot]
                offset += read.size
                count += 1
        return np.asarray(rows[:count])
