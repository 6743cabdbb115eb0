"""Tally the calls at each query, or list them for training."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memmove

from miscall.alignments._buffer cimport Buffer, extend, extend_with_zeros, release, take
from miscall.alignments.record cimport *
from miscall.classify.judging._observer cimport Observer
from miscall.classify.judging._tallies cimport *
from miscall.classify.judging.reading cimport THE_INDEL, Indel, indel_of
from miscall.classify.profile._sampler cimport ProfileSampler
from miscall.pileup._walker cimport Cursor
from miscall.pileup.marks cimport has_hairpin_mark
from miscall.pileup.rows cimport PRIMED, RUN, Event

from miscall.classify.judging import _tallies, tallies

cdef enum:
    CLIP_REACH = 12  # an aligner clips a mismatch off with the rest only if it is nearer than this
    GAP_REACH = 40  # and it lays no longer end of a read across a gap
    HAIRPIN_TRIES = 6  # an allele whose first molecules all lack the mark is no hairpin
    BATCH_BYTES = 1 << 21

MARGIN = CLIP_REACH
cdef int QUALITY_CAP = tallies.QUALITY_CAP


cdef class Tallier(ProfileSampler):
    """Hands `consume` the tallies of sorted queries; a query without reads has none.

    With `shares`, it gets the calls of so many of each query's molecules instead.
    """

    cdef object consume
    cdef const Query[::1] queries
    cdef const double[::1] shares
    cdef Py_ssize_t own_first, own_stop, first_live, arriving
    cdef int read_quality
    cdef Buffer live, done  # tallies from `first_live` on; and rows to hand over
    cdef readonly int64_t[<int>USED + 1] spanning  # the reads over a query, by SkipReason

    def __init__(self, part, observed, queries, consume, shares=None):
        super().__init__(part, [PRIMED], observed)
        self.queries, self.consume, self.shares = queries, consume, shares
        self.own_stop = len(queries)
        self.own_first, self.own_stop = self.find(part.start), self.find(part.end)
        self.first_live = self.own_first

    def __dealloc__(self):
        release(&self.live)
        release(&self.done)

    cdef Py_ssize_t find(self, int64_t key) noexcept nogil:
        """The first of its own unfinished queries at or past a key. It is nearly always close."""
        cdef Py_ssize_t low = self.first_live, high = low, step = 1, middle
        while high < self.own_stop and self.queries[high].key < key:
            low, high, step = high + 1, min(high + step, self.own_stop), 2 * step
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if self.queries[middle].key < key else (low, middle)
        return low

    cdef inline bint is_before(self, Py_ssize_t query, int64_t position) noexcept nogil:
        return query < self.own_stop and self.queries[query].key < self.origin + position

    cdef int admit(self, Read* read, int32_t group) except -1 nogil:
        """A read is counted by the part that has the first query under it."""
        cdef int reason = Observer.admit(self, read, group)
        cdef int64_t key = genome_key(read.contig, read.position)
        cdef Py_ssize_t query = self.find(key)
        if query < self.own_stop and (query == 0 or self.queries[query - 1].key < key):
            self.spanning[reason] += self.queries[query].key < key + max(reference_end(read) - read.position, 1)
        return reason

    cdef Tally* tally(self, Py_ssize_t query) except NULL nogil:
        cdef Py_ssize_t missing = (query - self.first_live + 1) * sizeof(Tally) - self.live.size, index
        if missing > 0:
            extend_with_zeros(&self.live, missing)
        cdef Tally* tally = <Tally*>self.live.data + (query - self.first_live)
        if not tally.has_reads:
            tally.query, tally.has_reads = query, True
            for index in range(5):
                tally.context[index] = self.code_at(self.queries[query].key - self.origin + index - 2)
        return tally

    cdef inline int code_at(self, int64_t position) noexcept nogil:
        return self.window.codes[position - self.window.start]

    cdef int add(self, const Cursor* cursor, Py_ssize_t query, int32_t offset, Call* call) except -1 nogil:
        cdef Tally* tally = self.tally(query)
        cdef int64_t position = self.queries[query].key - self.origin
        self.read_quality = self.read_quality or mean_quality(&cursor.read, QUALITY_CAP)
        call.site, call.read_quality = query, self.read_quality
        if call.base != tally.context[2] and call.base != NO_CALL and is_sound(call) and (
            tally.hairpins[call.base] or tally.good[call.base][0] + tally.good[call.base][1] < 2 * HAIRPIN_TRIES
        ):
            call.marks |= HAIRPIN * has_hairpin_mark(self.window, &cursor.read, offset, position, cursor.first, cursor.last)
        add_call(tally, call)
        if self.shares is not None and call.molecule < self.shares[query] * 4294967296.0:
            (<Call*>extend(&self.done, sizeof(Call)))[0] = call[0]
        return 0

    cdef int take(self, const Cursor* cursor, int32_t offset, Event* event) except -1 nogil:
        cdef int64_t start = self.start + event.site - self.first_site, position
        cdef Py_ssize_t query
        cdef Call call
        if event.kind == RUN or event.kind == PRIMED:
            query = self.find(self.origin + start)
            while self.is_before(query, start + event.length):
                position = self.queries[query].key - self.origin
                if self.queries[query].base == INDEL or self.code_at(position) == BASE_N:
                    pass
                elif event.kind == RUN:
                    self.read_base(cursor, position, &call)
                    self.add(cursor, query, position + cursor.shift, &call)
                elif event.base < BASE_N:
                    self.tally(query).primed[event.base] += 1
                query += 1
        return 0 if event.kind == PRIMED else ProfileSampler.take(self, cursor, offset, event)

    cdef int take_read(self, const Cursor* cursor) except -1 nogil:
        cdef Py_ssize_t query
        if self.is_before(self.first_live, self.start - CLIP_REACH):
            self.finish_before(self.find(self.origin + self.start - CLIP_REACH))
        Observer.take_read(self, cursor)
        self.read_quality = 0
        query = self.find(self.origin + max(cursor.held.start, self.start))
        while self.is_before(query, min(cursor.held.end, self.end)):
            if self.queries[query].base == INDEL:
                self.take_indel(cursor, query)
            query += 1
        return self.lay_straight(cursor) if cursor.read.cigar_length > 1 else 0

    cdef int take_indel(self, const Cursor* cursor, Py_ssize_t query) except -1 nogil:
        cdef Indel indel = indel_of(self.window, &self.queries[query])
        cdef Call call
        if self.has_primers and not cursor.insert[0] <= indel.repeat.start <= indel.repeat.end <= cursor.insert[1]:
            return 0
        cdef Tally* tally = self.tally(query)
        cdef int32_t offset = self.read_gap(cursor, &indel, &call)
        tally.unit, tally.repeat = indel.repeat.unit, indel.repeat.end - indel.repeat.start
        tally.context[2] = self.code_at(indel.repeat.start - 1) & 3
        return self.add(cursor, query, offset, &call)

    cdef int lay_straight(self, const Cursor* cursor) except -1 nogil:
        """Note the bases that a read would show if it were laid on past each of its gaps and clips."""
        cdef const Read* read = &cursor.read
        cdef int64_t position = read.position, offset = 0, span, taken
        cdef int index, kind
        for index in range(read.cigar_length):
            kind = operation(read, index)
            span = operation_length(read, index) * consumes_reference(kind)
            taken = operation_length(read, index) * consumes_read(kind)
            if kind == SOFT_CLIP and offset == 0 and self.start <= position:
                self.note_laid(read, position - CLIP_REACH, position, taken - position, 0)
            elif kind == SOFT_CLIP and offset and position == cursor.held.end <= self.end:
                self.note_laid(read, position, position + CLIP_REACH, offset - position, 0)
            elif INSERTION <= kind <= INTRON and span + taken:
                self.note_laid(
                    read, max(position, self.start), min(position + GAP_REACH, self.end, cursor.held.end),
                    offset - position, span - taken,
                )
                self.note_laid(
                    read, max(position + span - GAP_REACH, self.start, read.position), min(position + span, self.end),
                    offset + taken - position - span, taken - span,
                )
            offset, position = offset + taken, position + span
        return 0

    cdef int note_laid(self, const Read* read, int64_t start, int64_t end, int64_t shift, int64_t gap) except -1 nogil:
        cdef Py_ssize_t query = self.find(self.origin + max(start, 0))
        cdef int64_t position, base
        while self.is_before(query, min(end, self.window.contig_length)):
            position = self.queries[query].key - self.origin
            base = base_at(read, position + shift) if 0 <= position + shift < read.length else BASE_N
            if base < BASE_N and self.queries[query].base != INDEL and self.code_at(position) != BASE_N:
                self.tally(query).across_gap[base] += gap != 0
                self.tally(query).in_clip[base] += gap == 0
            query += 1
        return 0

    cdef int finish_before(self, Py_ssize_t query) except -1 nogil:
        cdef Py_ssize_t count = min(query - self.first_live, <Py_ssize_t>(self.live.size // sizeof(Tally))), index
        for index in range(count if self.shares is None else 0):
            if (<Tally*>self.live.data)[index].has_reads:
                (<Tally*>extend(&self.done, sizeof(Tally)))[0] = (<Tally*>self.live.data)[index]
            if self.done.size > BATCH_BYTES:
                with gil:
                    self.hand_over_rows()
        self.live.size -= count * sizeof(Tally)
        if self.live.size:
            memmove(self.live.data, self.live.data + count * sizeof(Tally), self.live.size)
        self.first_live = query
        return 0

    cdef int hand_over_rows(self) except -1:
        self.consume(np.frombuffer(take(&self.done), _tallies.TALLY if self.shares is None else _tallies.CALL))
        return 0

    cdef int take_sites(self, bint last) except -1 nogil:
        if last:
            self.finish_before(self.own_stop)
            with gil:
                self.hand_over_rows()
            release(&self.live)
            release(&self.done)
        return ProfileSampler.take_sites(self, last)
