"""Gather the calls over listed sites, as running sums or one by one. See tallies.py."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from miscall.alignments._mates cimport MateTable, Overlap, first_overlap, next_overlap
from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport (
    BASE_AS_REFERENCE, BASE_N, NO_QUALITY, REVERSE, USED, Filter, Read, Run, SkipReason, base_at,
    first_run, genome_key, next_run, parse, reference_end, skip_reason,
)

from dataclasses import asdict

import numpy as np

from miscall.classify import tallies

cdef struct Call:
    int32_t site
    uint32_t molecule
    uint8_t base, reverse, quality, next_quality
    uint8_t read_quality, end_distance, near_right_end, second_mate

cdef struct Sums:
    int64_t calls[4][2]
    int64_t quality[4][2]
    int64_t trust[4][2]
    int64_t places[4][13]
    int64_t early[2]
    int64_t read_quality
    int64_t steps[2][3]

cdef struct Tally:
    int64_t query
    int64_t context[5]
    int64_t pairs[4][4]
    int64_t confirmed[4]
    int64_t contradicted[4]
    Sums every_read
    Sums mates[2]

cdef struct Outline:  # what all calls of one read share
    const Read* read
    int32_t first, last  # offsets in SEQ of the aligned ends
    uint32_t molecule
    uint8_t quality

assert (sizeof(Call), sizeof(Tally)) == (tallies.CALL.itemsize, tallies.TALLY.itemsize)

cdef int QUERY_SHIFT = tallies.QUERY_SHIFT, MIDDLE = tallies.MIDDLE
cdef uint8_t QUALITY_CAP = tallies.QUALITY_CAP, ASSUMED_QUALITY = tallies.ASSUMED_QUALITY
cdef uint8_t NO_NEXT_CYCLE = tallies.NO_NEXT_CYCLE, MATE_QUALITY = tallies.MATE_QUALITY
cdef uint8_t PRIMER_LENGTH = tallies.PRIMER_LENGTH
cdef int64_t[256] TRUST = tallies.TRUST.tolist()
cdef int[256] END_BAND = np.searchsorted(tallies.END_DISTANCES, range(256), "right").tolist()


cdef inline void add(Sums* sums, const Call* call) noexcept nogil:
    cdef int band = END_BAND[call.end_distance], step = call.quality - call.next_quality
    sums.calls[call.base][call.reverse] += 1
    sums.quality[call.base][call.reverse] += min(call.quality, QUALITY_CAP)
    sums.trust[call.base][call.reverse] += TRUST[call.quality]
    sums.places[call.base][
        MIDDLE if band == MIDDLE // 2 else band + MIDDLE // 2 * call.near_right_end
    ] += 1
    if call.near_right_end == call.reverse and call.end_distance < PRIMER_LENGTH:
        sums.early[call.reverse] += 1
    sums.read_quality += call.read_quality
    if call.next_quality != NO_NEXT_CYCLE:
        sums.steps[call.reverse][0] += 1
        sums.steps[call.reverse][1] += step
        sums.steps[call.reverse][2] += step * step


def sum_calls(calls, Py_ssize_t sites):
    """The sums of each site, from an array of calls."""
    if len(calls) and (
        calls["site"].view(np.uint32).max() >= sites
        or calls["base"].max() >= BASE_N
        or (calls["reverse"] | calls["near_right_end"]).max() > 1
    ):
        raise ValueError("a call is out of range")
    result = np.zeros(sites, tallies.SUMS)
    cdef uint8_t[::1] source = np.ascontiguousarray(calls).view(np.uint8)
    cdef uint8_t[::1] target = result.view(np.uint8)
    cdef Call* call
    cdef Py_ssize_t index
    for index in range(len(calls)):
        call = <Call*>&source[0] + index
        add(<Sums*>&target[0] + call.site, call)
    return result


cdef void outline_read(const Read* read, uint64_t seed, Outline* outline) noexcept nogil:
    cdef Run run
    cdef Py_ssize_t index
    cdef uint64_t total = 0, value = seed * 0x9E3779B97F4A7C15ULL
    cdef uint8_t cap = QUALITY_CAP
    cdef bint more = first_run(read, &run)
    outline.read = read
    outline.first = outline.last = run.offset
    while more:
        outline.last = run.offset + run.length - 1
        more = next_run(read, &run)
    for index in range(read.length):
        total += min(read.qualities[index], cap)
    outline.quality = (total + read.length // 2) // read.length
    if read.qualities[0] == NO_QUALITY:
        outline.quality = ASSUMED_QUALITY
    for index in range(read.name_length):
        value = (value ^ read.name[index]) * 0x9E3779B97F4A7C15ULL
        value ^= value >> 29
    outline.molecule = value >> 32


cdef class SiteWalker:
    """Feed it chunks in coordinate order. `queries` are sorted."""

    cdef const int64_t[::1] queries
    cdef Filter rules
    cdef uint64_t seed
    cdef ReferenceWindow window
    cdef MateTable mates
    cdef Py_ssize_t passed  # queries that no later read can reach
    cdef Py_ssize_t used, capacity
    cdef uint8_t* rows
    cdef object _rows
    cdef readonly int64_t[8] reads  # those that span a site, by SkipReason

    def __init__(self, queries, window, read_filter, seed, rows):
        self.queries = queries
        self.window = window
        self.rules = asdict(read_filter)
        self.seed = seed
        self.mates = MateTable()
        self.adopt(rows)

    cdef adopt(self, rows):
        cdef uint8_t[::1] view = rows.view(np.uint8)
        self._rows, self.rows, self.capacity = rows, &view[0], len(rows)

    cdef int grow(self) except -1:
        self.adopt(np.concatenate((self._rows, np.zeros_like(self._rows))))
        return 0

    def feed(self, uint8_t[::1] chunk, Py_ssize_t offset=0):
        """Go on from `offset`. Returns where it stopped: early, if rows should be taken first."""
        cdef Read read
        with nogil:
            while offset < chunk.shape[0] and not self.is_crowded():
                parse(&chunk[offset], &read)
                offset += read.size
                self.visit(&read)
        return offset

    cdef int visit(self, const Read* read) except -1 nogil:
        cdef SkipReason reason = skip_reason(read, &self.rules)
        if reason == USED and read.contig != self.window.contig:
            self.window.cover(read.contig, read.position, read.position)
        self.passed = self.find(genome_key(read.contig, read.position))
        cdef int64_t last = min(max(reference_end(read) - 1, read.position), <int64_t>0x7FFFFFFF)
        if self.position_after(self.passed, read.contig) > last:
            return 0
        self.reads[<int>reason] += 1
        if reason != USED:
            return 0
        self.window.find_mismatches(read)  # which notices a wrong reference

        cdef Outline ours, theirs
        cdef Read mate
        outline_read(read, self.seed, &ours)
        self.walk_read(&ours)
        if self.mates.pair(read, &mate):
            outline_read(&mate, self.seed, &theirs)
            self.walk_overlap(&ours, &theirs)
        return 0

    cdef int walk_read(self, const Outline* outline) except -1 nogil:
        cdef const Read* read = outline.read
        cdef Run run
        cdef Call call
        cdef Py_ssize_t site
        cdef int64_t into
        cdef bint more = first_run(read, &run)
        while more and run.position < self.window.contig_length:
            site = self.find(genome_key(read.contig, run.position))
            into = self.position_after(site, read.contig) - run.position
            while into < run.length:
                if self.read_call(outline, site, run.offset + into, &call):
                    self.take(&call)
                site += 1
                into = self.position_after(site, read.contig) - run.position
            more = next_run(read, &run)
        return 0

    cdef int walk_overlap(self, const Outline* ours, const Outline* theirs) except -1 nogil:
        cdef int32_t contig = ours.read.contig
        cdef Overlap shared
        cdef Call call, mate_call
        cdef Py_ssize_t site
        cdef int64_t into
        cdef bint more = first_overlap(ours.read, theirs.read, &shared)
        while more and shared.position < self.window.contig_length:
            site = self.find(genome_key(contig, shared.position))
            into = self.position_after(site, contig) - shared.position
            while into < shared.length:
                if self.read_call(ours, site, shared.offset + into, &call) and self.read_call(
                    theirs, site, shared.mate_offset + into, &mate_call
                ):
                    self.take_pair(&call, &mate_call)
                site += 1
                into = self.position_after(site, contig) - shared.position
            more = next_overlap(ours.read, theirs.read, &shared)
        return 0

    cdef inline Py_ssize_t find(self, int64_t key) noexcept nogil:
        """The first query at or past a key, which is nearly always the next one."""
        cdef Py_ssize_t low = self.passed, high = low, step = 1, middle
        while high < self.queries.shape[0] and self.queries[high] >> QUERY_SHIFT < key:
            low, high, step = high + 1, min(high + step, self.queries.shape[0]), 2 * step
        while low < high:
            middle = (low + high) // 2
            if self.queries[middle] >> QUERY_SHIFT < key:
                low = middle + 1
            else:
                high = middle
        return low

    cdef inline int64_t position_after(self, Py_ssize_t site, int32_t contig) noexcept nogil:
        """A query's position on this contig; past every read if it is on a later one."""
        if site == self.queries.shape[0] or self.queries[site] >> QUERY_SHIFT >> 32 != contig:
            return <int64_t>1 << 62
        return self.queries[site] >> QUERY_SHIFT & <int64_t>0xFFFFFFFF

    cdef inline const uint8_t* reference_at(self, Py_ssize_t site) noexcept nogil:
        cdef int64_t position = self.position_after(site, self.window.contig)
        return self.window.codes + min(position, self.window.contig_length) - self.window.start

    cdef bint read_call(
        self, const Outline* outline, Py_ssize_t site, int32_t offset, Call* call
    ) noexcept nogil:
        """Fill `call`, and say whether it counts."""
        cdef const Read* read = outline.read
        cdef int reference = self.reference_at(site)[0], base = base_at(read, offset)
        cdef int32_t left = offset - outline.first, right = outline.last - offset
        cdef int32_t following = offset - 1 if read.flag & REVERSE else offset + 1
        call.site = site
        call.molecule = outline.molecule
        call.base = reference if base == BASE_AS_REFERENCE else base
        call.reverse = read.flag & REVERSE != 0
        call.quality = read.qualities[offset]
        call.next_quality = NO_NEXT_CYCLE
        if 0 <= following < read.length:
            call.next_quality = read.qualities[following]
        call.read_quality = outline.quality
        call.end_distance = min(left, right, 255)
        call.near_right_end = right < left
        call.second_mate = False
        if call.quality == NO_QUALITY:
            call.quality = ASSUMED_QUALITY
        return reference != BASE_N and base != BASE_N and call.quality >= self.rules.min_baseq

    cdef bint is_crowded(self) noexcept nogil:
        return False

    cdef int take(self, const Call* call) except -1 nogil:
        return 0

    cdef int take_pair(self, const Call* call, const Call* earlier) except -1 nogil:
        """Both calls have been taken already."""
        return 0


cdef class Tallier(SiteWalker):
    """Keeps a tally for each query under the current reads, so memory is the same at any depth."""

    cdef int32_t[::1] row_of  # for the queries from `first` on: from 1, or 0 before any call
    cdef Py_ssize_t first, batch, limit

    def __init__(self, queries, window, read_filter, seed, batch):
        super().__init__(queries, window, read_filter, seed, np.zeros(batch, tallies.TALLY))
        self.row_of = np.zeros(batch, np.int32)
        self.batch = self.limit = batch

    def take_finished(self, bint at_end=False):
        """The tallies that are complete. A query without a call never has one."""
        if at_end:
            self.window.finish()
            self.passed = self.queries.shape[0]
        rows = self._rows[: self.used]
        is_done = rows["query"] < self.passed
        finished, waiting = rows[is_done], rows[~is_done]
        self.used = len(waiting)
        self._rows[: self.used] = waiting
        self.index_rows(self.passed)
        self.limit = self.used + max(self.batch, self.used // 4)
        return finished

    cdef int index_rows(self, Py_ssize_t wanted) except -1:
        """Make `row_of` start at the current read, with room for the query `wanted`."""
        active = self._rows["query"][: self.used] - self.passed
        span = max(wanted - self.passed, active.max(initial=0))
        row_of = np.zeros(2 * span + self.batch, np.int32)
        row_of[active[active >= 0]] = np.flatnonzero(active >= 0) + 1
        self.first, self.row_of = self.passed, row_of
        return 0

    cdef bint is_crowded(self) noexcept nogil:
        return self.used >= self.limit

    cdef int take(self, const Call* call) except -1 nogil:
        cdef Tally* tally
        cdef int index
        if call.site - self.first >= self.row_of.shape[0]:
            with gil:
                self.index_rows(call.site)
        if not self.row_of[call.site - self.first]:
            if self.used == self.capacity:
                with gil:
                    self.grow()
            tally = <Tally*>self.rows + self.used
            memset(tally, 0, sizeof(Tally))
            tally.query = call.site
            for index in range(5):
                tally.context[index] = self.reference_at(call.site)[index - 2]
            self.used += 1
            self.row_of[call.site - self.first] = self.used
        add(&(<Tally*>self.rows)[self.row_of[call.site - self.first] - 1].every_read, call)
        return 0

    cdef int take_pair(self, const Call* call, const Call* earlier) except -1 nogil:
        cdef Tally* tally = <Tally*>self.rows + self.row_of[call.site - self.first] - 1
        cdef const Call* forward = earlier if call.reverse else call
        cdef const Call* reverse = call if call.reverse else earlier
        cdef int coin = call.molecule >> 31
        add(&tally.mates[coin], forward)
        add(&tally.mates[1 - coin], reverse)
        tally.pairs[forward.base][reverse.base] += 1
        if call.base == earlier.base:
            tally.confirmed[call.base] += min(call.quality, earlier.quality) >= MATE_QUALITY
        elif call.base == tally.context[2]:
            tally.contradicted[earlier.base] += call.quality >= MATE_QUALITY
        elif earlier.base == tally.context[2]:
            tally.contradicted[call.base] += earlier.quality >= MATE_QUALITY
        return 0


cdef class CallLister(SiteWalker):
    """Keeps the calls of a share of the molecules at each site, for training."""

    cdef const double[::1] shares
    cdef Py_ssize_t[::1] latest

    def __init__(self, queries, window, read_filter, seed, shares):
        super().__init__(queries, window, read_filter, seed, np.zeros(1024, tallies.CALL))
        self.shares = shares
        self.latest = np.zeros(len(queries), np.intp)

    def calls(self):
        """In order of site, with each second mate right after the first."""
        calls = self._rows[: self.used]
        return calls[np.lexsort((calls["molecule"], calls["site"]))]

    cdef inline bint is_kept(self, const Call* call) noexcept nogil:
        return call.molecule < self.shares[call.site] * 4294967296.0

    cdef int take(self, const Call* call) except -1 nogil:
        if self.is_kept(call):
            if self.used == self.capacity:
                with gil:
                    self.grow()
            (<Call*>self.rows)[self.used] = call[0]
            self.latest[call.site] = self.used
            self.used += 1
        return 0

    cdef int take_pair(self, const Call* call, const Call* earlier) except -1 nogil:
        if self.is_kept(call):
            (<Call*>self.rows)[self.latest[call.site]].second_mate = True
        return 0
