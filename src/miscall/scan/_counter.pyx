"""Turn the walk's sites and events into the blocks of counts.py."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t

from miscall.alignments._buffer cimport Buffer, extend, extend_with_zeros, release, take
from miscall.pileup cimport rows
from miscall.pileup._walker cimport Cursor, Walker
from miscall.scan.counts cimport MISMATCH, PAIRED_MISMATCH, TABLE_CYCLES, TRIAL, Call, Site

from miscall.alignments.filters import SKIP_REASONS
from miscall.pileup.terms import Kind
from miscall.scan.counts import CALL, SITE, Block, ReadTotals

cdef struct PlacedCall:
    int32_t site
    Call call


@cython.final
cdef class SiteCounter(Walker):
    """Hands blocks to `consumer.add`. `trials` is "pairs" or "calls" to list their qualities too."""

    cdef readonly object consumer
    cdef bint pair_trials
    cdef Py_ssize_t block_bytes
    cdef Buffer waiting, first_rows, block_sites, block_calls
    cdef int64_t cycle_steps[2][2][TABLE_CYCLES + 1]

    def __init__(self, part, consumer, trials, block_bytes):
        super().__init__(part, [Kind.SUBSTITUTION, Kind.RUN] + [Kind.CALL] * bool(trials))
        self.consumer, self.pair_trials, self.block_bytes = consumer, trials == "pairs", block_bytes

    def __dealloc__(self):
        self.release_buffers()

    cdef void release_buffers(self) noexcept nogil:
        release(&self.waiting)
        release(&self.first_rows)
        release(&self.block_sites)
        release(&self.block_calls)

    cdef hand_over(self, sites, calls):
        self.consumer.add(Block(np.frombuffer(sites, SITE), np.frombuffer(calls, CALL)))

    @property
    def totals(self):
        by_cycle = np.cumsum(self.cycle_steps, axis=2)[..., :TABLE_CYCLES]
        return ReadTotals(np.array(self.reads)[: len(SKIP_REASONS) + 1], by_cycle)

    cdef int take(self, const Cursor* cursor, int32_t offset, rows.Event* event) except -1 nogil:
        cdef int paired = event.mate_base != rows.NO_MATE, table
        cdef int end = min(event.cycle + event.length, TABLE_CYCLES)
        if event.kind == rows.RUN:
            for table in range(1 + paired):
                self.cycle_steps[table][event.second_read][min(event.cycle, TABLE_CYCLES)] += 1
                self.cycle_steps[table][event.second_read][end] -= 1
        elif event.kind == rows.SUBSTITUTION:
            self.list_call(event, MISMATCH, event.base, 0)
            if paired:
                self.list_call(event, PAIRED_MISMATCH, event.base, event.mate_base)
        elif not self.pair_trials or (paired and event.follows_mate):
            self.list_call(event, TRIAL, 0, event.mate_quality * self.pair_trials)
        return 0

    cdef inline int list_call(self, rows.Event* of, int kind, int base, int mate) except -1 nogil:
        cdef Call call = Call(of.cycle, kind, base, of.reverse, of.second_read, of.quality, mate)
        (<PlacedCall*>extend(&self.waiting, sizeof(PlacedCall)))[0] = PlacedCall(of.site, call)
        return 0

    cdef int take_sites(self, bint last) except -1 nogil:
        """Keep the covered sites, and sort the calls by site."""
        cdef Py_ssize_t count = self.sites.size // sizeof(rows.Site), index, side
        cdef Py_ssize_t listed = self.waiting.size // sizeof(PlacedCall)
        cdef PlacedCall* waiting = <PlacedCall*>self.waiting.data
        cdef int32_t* first_rows = <int32_t*>extend_with_zeros(&self.first_rows, 4 * count)
        cdef Call* calls = <Call*>extend(&self.block_calls, listed * sizeof(Call))
        cdef Site* site = <Site*>extend(&self.block_sites, count * sizeof(Site))
        cdef rows.Site* walked
        cdef int32_t row = 0
        for index in range(listed):
            first_rows[waiting[index].site] += 1
        for index in range(count):
            walked = <rows.Site*>self.sites.data + index
            site.contig, site.position = walked.key >> 32, <int32_t>walked.key
            site.context, site.pairs = walked.context, 0
            for side in range(2):
                site.calls[side] = walked.calls[side][0] + walked.calls[side][1]
                site.pairs += walked.hidden[side][0] + walked.hidden[side][1]
            site.listed, first_rows[index] = first_rows[index], row
            row += site.listed
            site += site.calls[0] + site.calls[1] > 0
        for index in range(listed):
            calls[first_rows[waiting[index].site]] = waiting[index].call
            first_rows[waiting[index].site] += 1
        self.block_sites.size = <char*>site - <char*>self.block_sites.data
        self.sites.size = self.waiting.size = self.first_rows.size = 0
        if last or self.block_sites.size + self.block_calls.size > self.block_bytes:
            with gil:
                self.hand_over(take(&self.block_sites), take(&self.block_calls))
        if last:
            self.release_buffers()
        return 0
