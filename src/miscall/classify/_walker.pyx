"""Walk reads and overlapping mates over listed sites, and hand each call to a subclass."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from miscall.alignments._mates cimport MateTable, Overlap, first_overlap, next_overlap
from miscall.alignments.record cimport (
    BASE_AS_REFERENCE, BASE_N, NO_QUALITY, REVERSE, USED, Read, Run, SkipReason, base_at, first_run,
    genome_key, next_run, parse, reference_end, skip_reason,
)

from dataclasses import asdict

import numpy as np

from miscall.classify import tallies

cdef int QUERY_SHIFT = tallies.QUERY_SHIFT
cdef uint8_t QUALITY_CAP = tallies.QUALITY_CAP, ASSUMED_QUALITY = tallies.ASSUMED_QUALITY
cdef uint8_t NO_NEXT_CYCLE = tallies.NO_NEXT_CYCLE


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

    cdef Py_ssize_t find(self, int64_t key) noexcept nogil:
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

    cdef int64_t position_after(self, Py_ssize_t site, int32_t contig) noexcept nogil:
        """A query's position on this contig; past every read if it is on a later one."""
        if site == self.queries.shape[0] or self.queries[site] >> QUERY_SHIFT >> 32 != contig:
            return <int64_t>1 << 62
        return self.queries[site] >> QUERY_SHIFT & <int64_t>0xFFFFFFFF

    cdef const uint8_t* reference_at(self, Py_ssize_t site) noexcept nogil:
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
