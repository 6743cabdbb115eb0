"""Count the calls and the overlapping mates of reads in coordinate order."""

from dataclasses import asdict

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from miscall.alignments._mates cimport MateTable, Overlap, first_overlap, next_overlap
from miscall.alignments._window cimport Mismatch, ReferenceWindow
from miscall.alignments.record cimport (
    BASE_AS_REFERENCE, BASE_N, READ2, REVERSE, USED, Filter, Read, Run, base_at, cycle_at,
    first_run, genome_key, next_run, parse, reference_end, skip_reason,
)
from miscall.scan._pile cimport PAIRS, Pile
from miscall.scan.counts cimport MISMATCH, PAIRED_MISMATCH, TABLE_CYCLES, TRIAL, Call

from miscall.alignments.regions import END_KEY
from miscall.scan.counts import ReadTotals


@cython.final
cdef class Tally:
    """`trials` is "pairs" or "calls" to list their qualities too, or else None."""

    cdef readonly Pile pile
    cdef ReferenceWindow window
    cdef MateTable mates
    cdef Filter rules
    cdef bint call_trials, pair_trials
    cdef const int64_t[:, ::1] ranges
    cdef Py_ssize_t next_range
    cdef int64_t reads[<int>USED + 1]
    cdef int64_t cycle_steps[2][2][TABLE_CYCLES + 1]

    def __init__(self, ReferenceWindow window, read_filter, ranges, trials):
        # An empty range at the very end spares the loops a bounds check.
        ranges = np.append(ranges, [[END_KEY, END_KEY]], axis=0)
        self.pile = Pile(window, ranges)
        self.window = window
        self.mates = MateTable()
        self.rules = asdict(read_filter)
        self.ranges = ranges
        self.call_trials = trials == "calls"
        self.pair_trials = trials == "pairs"

    def add(self, uint8_t[::1] chunk):
        cdef Py_ssize_t offset = 0
        cdef Read read
        with nogil:
            while offset < chunk.shape[0]:
                parse(&chunk[offset], &read)
                self.add_record(&read)
                offset += read.size

    def finish(self):
        self.window.finish()
        return ReadTotals(np.array(self.reads), np.cumsum(self.cycle_steps, axis=2)[..., :TABLE_CYCLES])

    cdef int add_record(self, const Read* read) except -1 nogil:
        cdef int64_t key = genome_key(read.contig, read.position), end
        cdef int reason = skip_reason(read, &self.rules)
        cdef Read mate
        while key >= self.ranges[self.next_range, 1]:
            self.next_range += 1
        # A record belongs to the range that it starts in, so that shards count it once.
        self.reads[reason] += key >= self.ranges[self.next_range, 0]
        if reason != USED:
            return 0
        end = reference_end(read)
        if key + (end - read.position) <= self.ranges[self.next_range, 0]:
            return 0
        self.pile.make_room(read.contig, read.position, end)
        if read.position >= self.window.contig_length:
            return 0
        self.add_calls(read)
        if not self.mates.pair(read, &mate):
            return self.add_mismatches(read, NULL, True)
        self.add_pairs(read, &mate)
        self.add_mismatches(&mate, read, False)
        return self.add_mismatches(read, &mate, True)

    cdef int add_calls(self, const Read* read) except -1 nogil:
        cdef Run run
        cdef int32_t length, index
        cdef bint more = first_run(read, &run)
        while more and run.position < self.window.contig_length:
            length = min(run.length, self.window.contig_length - run.position)
            self.count_calls(read, run.position, run.offset, length, 1)
            for index in range(length if self.rules.min_baseq or self.call_trials else 0):
                if not self.is_good(read, run.offset + index):
                    self.count_calls(read, run.position + index, run.offset + index, 1, -1)
                elif self.call_trials and base_at(read, run.offset + index) != BASE_N:
                    self.list_call(TRIAL, read, run.position + index, run.offset + index, 0, 0)
            more = next_run(read, &run)
        return 0

    cdef int add_pairs(self, const Read* read, const Read* mate) except -1 nogil:
        cdef Overlap shared
        cdef int32_t length, index, ours, theirs
        cdef bint more = first_overlap(read, mate, &shared)
        while more and shared.position < self.window.contig_length:
            length = min(shared.length, self.window.contig_length - shared.position)
            self.count_pairs(read, mate, shared.position, shared.offset, shared.mate_offset, length, 1)
            for index in range(length if self.rules.min_baseq or self.pair_trials else 0):
                ours, theirs = shared.offset + index, shared.mate_offset + index
                if not (self.is_good(read, ours) and self.is_good(mate, theirs)):
                    self.count_pairs(read, mate, shared.position + index, ours, theirs, 1, -1)
                elif self.pair_trials and base_at(read, ours) != BASE_N != base_at(mate, theirs):
                    self.list_call(TRIAL, read, shared.position + index, ours, 0, mate.qualities[theirs])
            more = next_overlap(read, mate, &shared)
        return 0

    cdef int add_mismatches(self, const Read* read, const Read* mate, bint is_new) except -1 nogil:
        """List a read's mismatches, and take its N calls back out of the depths.

        An earlier mate comes here a second time, for the pairs alone.
        """
        cdef int64_t start = read.position if is_new else mate.position
        cdef Py_ssize_t found = self.window.find_mismatches_from(read, start), index
        cdef Overlap shared
        cdef bint more = found and mate != NULL and first_overlap(read, mate, &shared)
        cdef Mismatch* wrong
        cdef int32_t theirs
        cdef int mate_base
        for index in range(found):
            wrong = &self.window.mismatches[index]
            if not self.is_good(read, wrong.offset):
                continue
            if is_new and wrong.base == BASE_N:
                self.count_calls(read, wrong.position, wrong.offset, 1, -1)
            elif is_new:
                self.list_call(MISMATCH, read, wrong.position, wrong.offset, wrong.base, 0)

            while more and shared.position + shared.length <= wrong.position:
                more = next_overlap(read, mate, &shared)
            if not more or wrong.position < shared.position:
                continue
            theirs = shared.mate_offset + (wrong.position - shared.position)
            if not self.is_good(mate, theirs):
                continue
            mate_base = base_at(mate, theirs)
            if mate_base == BASE_AS_REFERENCE:
                mate_base = self.window.codes[wrong.position - self.window.start]
            if wrong.base != BASE_N and mate_base != BASE_N:
                self.list_call(PAIRED_MISMATCH, read, wrong.position, wrong.offset, wrong.base, mate_base)
            elif wrong.base == BASE_N and (is_new or mate_base != BASE_N):
                self.count_pairs(read, mate, wrong.position, wrong.offset, theirs, 1, -1)
        return 0

    cdef inline bint is_good(self, const Read* read, int32_t offset) noexcept nogil:
        return read.qualities[offset] >= self.rules.min_baseq

    cdef int list_call(
        self, int kind, const Read* read, int64_t position, int32_t offset, int base, int mate
    ) except -1 nogil:
        self.pile.add_call(position)[0] = Call(
            min(cycle_at(read, offset), 0xFFFF), kind, base, read.flag & REVERSE != 0,
            read.flag & READ2 != 0, read.qualities[offset], mate,
        )
        return 0

    cdef inline void count_calls(
        self, const Read* read, int64_t position, int32_t offset, int32_t length, int amount
    ) noexcept nogil:
        self.pile.add_depth(read.flag & REVERSE != 0, position, position + length, amount)
        self.count_cycles(0, read, position, offset, length, amount)

    cdef inline void count_pairs(
        self, const Read* read, const Read* mate, int64_t position, int32_t offset,
        int32_t mate_offset, int32_t length, int amount,
    ) noexcept nogil:
        self.pile.add_depth(PAIRS, position, position + length, amount)
        self.count_cycles(1, read, position, offset, length, amount)
        self.count_cycles(1, mate, position, mate_offset, length, amount)

    cdef inline void count_cycles(
        self, bint paired, const Read* read, int64_t position, int32_t offset, int32_t length,
        int amount,
    ) noexcept nogil:
        """Only for the bases inside the ranges."""
        cdef int64_t* steps = self.cycle_steps[paired][read.flag & READ2 != 0]
        cdef int64_t key = genome_key(read.contig, position), first, last
        cdef Py_ssize_t index = self.next_range
        while self.ranges[index, 0] < key + length:
            first = max(self.ranges[index, 0], key) - key
            last = min(self.ranges[index, 1], key + length) - key - 1
            if first <= last:
                first, last = cycle_at(read, offset + first), cycle_at(read, offset + last)
                steps[min(first, last, <int64_t>TABLE_CYCLES)] += amount
                steps[min(max(first, last) + 1, <int64_t>TABLE_CYCLES)] -= amount
            index += 1
