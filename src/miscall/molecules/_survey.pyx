"""Two quick looks at the reads, before any allele is asked about."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from miscall.alignments._buffer cimport Buffer, extend, release, take
from miscall.alignments.record cimport SKIP_UNMAPPED, USED, Read, base_at, genome_key, skip_reason
from miscall.pileup._walker cimport Cursor, Walker
from miscall.pileup.rows cimport INSERTED, Event

cdef enum:
    EVENT_BASES = 16  # of an insertion


cdef class StartCounter(Walker):
    """Counts the usable reads that start in each bin of 2 ** shift bases, and walks none."""

    cdef Buffer bins
    cdef int shift

    def __init__(self, part, shift):
        super().__init__(part)
        self.shift = shift

    def __dealloc__(self):
        release(&self.bins)

    def counts(self):
        """Rows of bin and reads."""
        return np.frombuffer(take(&self.bins), np.int64).reshape(-1, 2)

    cdef int admit(self, Read* read, int32_t group) except -1 nogil:
        cdef int64_t key = genome_key(read.contig, read.position)
        cdef int64_t* last = <int64_t*>(self.bins.data + self.bins.size) - 2
        if skip_reason(read, &self.rules) == USED and key >= self.ranges[self.arriving_range, 0]:
            if not self.bins.size or last[0] != key >> self.shift:
                last = <int64_t*>extend(&self.bins, 16)
                last[0], last[1] = key >> self.shift, 0
            last[1] += 1
        return SKIP_UNMAPPED


cdef class InsertionKeeper(Walker):
    """Keeps the bases of the insertions that an event can't hold, by key and length."""

    cdef readonly dict long_insertions

    def __init__(self, part, kinds):
        super().__init__(part, kinds)
        self.long_insertions = {}

    cdef int take(self, const Cursor* cursor, int32_t offset, Event* event) except -1 nogil:
        if event.kind == INSERTED and event.length > EVENT_BASES:
            with gil:
                bases = bytearray(event.length)
                for index in range(event.length):
                    bases[index] = base_at(&cursor.read, offset + index) & 3
                key = self.origin + self.start + event.site - self.first_site
                self.long_insertions.setdefault((key, event.length), []).append(bytes(bases))
        return Walker.take(self, cursor, offset, event)
