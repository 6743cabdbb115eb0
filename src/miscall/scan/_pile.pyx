"""The sites that reads still cover. Those that the reads have passed become rows of a block."""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memmove, memset

from miscall.alignments.record cimport BASE_N, genome_key
from miscall.alignments._buffer cimport extend, take
from miscall.scan.counts cimport Site

from miscall.scan.counts import CALL, SITE, Block

cdef int64_t FLUSH_SPAN = 1 << 12
cdef Py_ssize_t FLUSH_BYTES = 1 << 21


@cython.final
cdef class Pile:
    """Depth is kept as differences, so a read costs the same whatever its length."""

    def __init__(self, ReferenceWindow window, ranges):
        self.window = window
        self.ranges = ranges
        self.contig = -1

    def __dealloc__(self):
        PyMem_RawFree(self.cells.data)
        PyMem_RawFree(self.waiting.data)
        PyMem_RawFree(self.sites.data)
        PyMem_RawFree(self.calls.data)

    @property
    def finished_bytes(self):
        return self.sites.size + self.calls.size

    def take_block(self, *, bint last=False):
        if last:
            self.flush(self.end)
        return Block(np.frombuffer(take(&self.sites), SITE), np.frombuffer(take(&self.calls), CALL))

    cdef int make_room(self, int32_t contig, int64_t start, int64_t end) except -1 nogil:
        """Get ready for a read. No later one starts before it."""
        if contig != self.contig or start >= self.end:
            self.flush(self.end)
            self.contig = contig
            self.origin = self.end = start
            self.cells.size = 0
            memset(self.depths, 0, sizeof(self.depths))
        elif (
            start - self.origin >= max(FLUSH_SPAN, (self.end - start) // 8)
            or self.waiting.size > self.flush_size + FLUSH_BYTES
        ):
            self.flush(start)
        self.window.cover(contig, self.origin, end)
        self.end = max(self.end, min(end, self.window.contig_length))
        cdef Py_ssize_t missing = (self.end - self.origin + 1) * sizeof(Cell) - self.cells.size
        if missing > 0:
            memset(extend(&self.cells, missing), 0, missing)
        return 0

    cdef void add_depth(self, int track, int64_t start, int64_t end, int amount) noexcept nogil:
        cdef Cell* cells = <Cell*>self.cells.data
        cells[start - self.origin].steps[track] += amount
        cells[end - self.origin].steps[track] -= amount

    cdef Call* add_call(self, int64_t position) except NULL nogil:
        cdef PlacedCall* placed = <PlacedCall*>extend(&self.waiting, sizeof(PlacedCall))
        (<Cell*>self.cells.data)[position - self.origin].listed += 1
        placed.position = position
        return &placed.call

    cdef int flush(self, int64_t limit) except -1 nogil:
        cdef int64_t count = limit - self.origin
        if count <= 0:
            return 0
        self.window.cover(self.contig, self.origin, limit)
        self.emit_sites(count)
        self.emit_calls(limit)
        self.cells.size -= count * sizeof(Cell)
        memmove(self.cells.data, self.cells.data + count * sizeof(Cell), self.cells.size)
        self.origin = limit
        self.flush_size = self.waiting.size * 5 // 4
        return 0

    cdef int emit_sites(self, int64_t count) except -1 nogil:
        """Also turn each cell's `listed` into the row of its first call, or -1 for no site."""
        cdef Cell* cells = <Cell*>self.cells.data
        cdef const unsigned char* codes = self.window.codes + (self.origin - self.window.start)
        cdef int64_t first_key = genome_key(self.contig, self.origin), index
        cdef int32_t forward = self.depths[0], reverse = self.depths[1], pairs = self.depths[PAIRS]
        cdef int32_t first_row = self.calls.size // sizeof(Call), row = first_row
        cdef Site* site
        for index in range(count):
            forward += cells[index].steps[0]
            reverse += cells[index].steps[1]
            pairs += cells[index].steps[PAIRS]
            while first_key + index >= self.ranges[self.next_range, 1]:
                self.next_range += 1
            if (
                forward + reverse == 0
                or codes[index] == BASE_N
                or first_key + index < self.ranges[self.next_range, 0]
            ):
                cells[index].listed = -1
                continue
            site = <Site*>extend(&self.sites, sizeof(Site))
            site.contig = self.contig
            site.position = self.origin + index
            site.context = (
                625 * codes[index - 2] + 125 * codes[index - 1] + 25 * codes[index]
                + 5 * codes[index + 1] + codes[index + 2]
            )
            site.calls[0] = forward
            site.calls[1] = reverse
            site.pairs = pairs
            site.listed = cells[index].listed
            cells[index].listed = row
            row += site.listed
        self.depths[0] = forward
        self.depths[1] = reverse
        self.depths[PAIRS] = pairs
        extend(&self.calls, (row - first_row) * sizeof(Call))
        return 0

    cdef void emit_calls(self, int64_t limit) noexcept nogil:
        cdef PlacedCall* waiting = <PlacedCall*>self.waiting.data
        cdef Py_ssize_t kept = 0, index
        cdef Cell* cell
        for index in range(self.waiting.size // <Py_ssize_t>sizeof(PlacedCall)):
            if waiting[index].position >= limit:
                waiting[kept] = waiting[index]
                kept += 1
                continue
            cell = <Cell*>self.cells.data + (waiting[index].position - self.origin)
            if cell.listed >= 0:
                (<Call*>self.calls.data)[cell.listed] = waiting[index].call
                cell.listed += 1
        self.waiting.size = kept * sizeof(PlacedCall)
