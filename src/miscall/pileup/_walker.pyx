"""Hold the reads until the input has passed a stretch of the genome, then walk them over it.

Every read then knows its mate. Nearly all bases match, so the work is by read and by event.
"""

from dataclasses import asdict

import numpy as np

from libc.stdint cimport INT32_MAX, INT64_MAX
from libc.string cimport memcpy, memset

from miscall.alignments._buffer cimport extend, extend_with_zeros, release, take
from miscall.alignments._window cimport context_at, next_difference
from miscall.alignments.record cimport *
from miscall.pileup._held cimport ALONE, WAITING
from miscall.pileup.hashing cimport mix
from miscall.pileup.rows cimport *

from miscall.formats import primer_schemes
from miscall.pileup import primers as located_primers

cdef extern from *:
    void __builtin_prefetch(const void*) nogil

cdef enum:
    STRETCH = 1 << 12  # its sites fit the processor's cache, and few reads straddle two
    BATCH_BYTES = 1 << 20  # enough that Python's cost for each batch doesn't matter
    PREFETCH = 1 << 10  # bytes; a few records ahead

cdef Site site_layout
cdef Event event_layout
SITE, EVENT = np.asarray(<Site[:1]>&site_layout).dtype, np.asarray(<Event[:1]>&event_layout).dtype


cdef class Walker:
    """Hands events of the wanted `kinds` to `add_events`, and then their sites to `add_sites`.

    Events come in the order of their reads. One call in `stride`, a power of 2, is a CALL.
    An N, or a call below --min-baseq, is no call at all, unless it `keeps_every_base`.
    """

    def __init__(self, part, kinds=(), stride=1, keeps_every_base=False):
        self.part, self.stride, self.keeps_every_base = part, stride, keeps_every_base
        self.kinds = sum(1 << kind for kind in kinds)
        self.rules, self.seed = asdict(part.pileup.read_filter), part.pileup.seed
        self.ranges, self.primers = part.ranges, part.pileup.primers
        self.has_primers = part.pileup.primers is not None
        self.window = part.pileup.new_window()
        self.held = HeldReads()
        self.contig = -1

    def __dealloc__(self):
        release(&self.sites)
        release(&self.events)

    def feed(self, uint8_t[::1] chunk, const int32_t[:, ::1] records):
        """Take these records of a chunk, as rows of offset and read group, in coordinate order."""
        cdef Py_ssize_t index
        cdef Read read
        with nogil:
            for index in range(records.shape[0]):
                __builtin_prefetch(&chunk[records[min(index + 4, records.shape[0] - 1), 0]])
                parse(&chunk[records[index, 0]], &read)
                arrive(self, &read, records[index, 1])

    def finish(self):
        advance(self, INT32_MAX)
        self.take_sites(True)
        self.window.finish()
        self.held = self.window = None
        release(&self.sites)
        release(&self.events)

    def keys_of(self, events):
        """For the events just handed over, whose sites may not be complete yet."""
        return np.frombuffer((<char*>self.sites.data)[:self.sites.size], SITE)["key"][events["site"]]

    def add_events(self, events):
        pass

    def add_sites(self, sites):
        pass

    cdef Held* hold(self, const Read* read, int64_t end, int32_t group) except NULL nogil:
        cdef Held* held = self.held.add(read.record, read.size, end)
        held.start, held.group = read.position, group
        held.reverse = read.flag & REVERSE != 0
        held.mate = WAITING if read.flag & (PAIRED | MATE_UNMAPPED) == PAIRED else ALONE
        if self.hashes_by_word:
            hash_by_word(read, held)
        else:
            draw_numbers(read, genome_key(read.contig, read.position), self.seed, held)
        return held

    cdef void between_primers(self, const Read* read, const Held* held, int64_t* insert) noexcept nogil:
        find_insert(self, read, held, insert)

    cdef int admit(self, Read* read, int32_t group) except -1 nogil:
        """USED or WITNESS_ONLY to walk a read, or the reason to skip it. It may rewrite the qualities."""
        return skip_reason(read, &self.rules)

    cdef int take_read(self, const Cursor* cursor) except -1 nogil:
        """Before a read's events, once in each stretch that it overlaps."""
        return 0

    cdef int take(self, const Cursor* cursor, int32_t offset, Event* event) except -1 nogil:
        (<Event*>extend(&self.events, sizeof(Event)))[0] = event[0]
        if self.events.size > BATCH_BYTES:
            self.owes_sites = True
            with gil:
                self.add_events(np.frombuffer(take(&self.events), EVENT))
        return 0

    cdef int take_sites(self, bint last) except -1 nogil:
        """After each stretch. Sites are numbered from 0 again once they are taken."""
        if last or self.owes_sites or self.sites.size > BATCH_BYTES:
            self.owes_sites = False
            with gil:
                self.add_events(np.frombuffer(take(&self.events), EVENT))
                self.add_sites(np.frombuffer(take(&self.sites), SITE))
        return 0


cdef inline int arrive(Walker self, Read* read, int32_t group) except -1 nogil:
    cdef int64_t key = genome_key(read.contig, read.position), end = reference_end(read)
    while key >= self.ranges[self.arriving_range, 1]:
        self.arriving_range += 1
    if key + max(end - read.position, 1) <= self.ranges[self.arriving_range, 0]:
        return 0
    cdef int reason = self.admit(read, group)
    # A record belongs to the range that it starts in, so that shards count it once.
    self.reads[reason] += key >= self.ranges[self.arriving_range, 0]
    if reason != USED and reason != WITNESS_ONLY:
        return 0
    if read.contig != self.contig:
        advance(self, INT32_MAX)
        self.window.cover(read.contig, read.position, read.position)
        self.contig, self.origin, self.end, self.due = read.contig, key - read.position, 0, 0
    if read.position >= self.due or read.position >= self.held.end or (
        self.held.size > self.crowded_size and read.position > self.end
    ):
        advance(self, read.position)
    end = min(end, self.window.contig_length)
    if end <= read.position:
        return 0
    self.hold(read, end, group).has_unusable_calls = not self.keeps_every_base and (
        self.rules.min_baseq > 0 or has_ambiguous_bases(read)
    )
    return 0


cdef inline void draw_numbers(const Read* read, int64_t key, uint64_t seed, Held* held) noexcept nogil:
    cdef uint64_t molecule = seed * 0x9E3779B97F4A7C15ULL
    cdef uint64_t draw = mix(mix(seed << 16 | read.flag) + key)
    cdef int index
    for index in range(read.name_length):
        molecule = (molecule ^ read.name[index]) * 0x9E3779B97F4A7C15ULL
        molecule ^= molecule >> 29
        draw = (draw ^ read.name[index]) * 0x100000001B3ULL
    held.molecule, held.draw = molecule, mix(draw)


cdef inline void hash_by_word(const Read* read, Held* held) noexcept nogil:
    cdef uint64_t molecule = mix(read.name_length), word
    cdef int index
    for index in range(0, read.name_length - 8, 8):
        memcpy(&word, read.name + index, 8)
        molecule = mix(molecule ^ word)
    memcpy(&word, read.name + read.name_length - 8, 8)  # a short name follows other fields
    held.molecule = mix(molecule ^ word >> 8 * max(8 - read.name_length, 0))
    held.draw = held.molecule + <uint64_t>read.flag * 0x9E3779B97F4A7C15ULL


cdef int advance(Walker self, int64_t limit) except -1 nogil:
    """Walk all positions before `limit`, which no later read covers."""
    self.held.pair()
    while self.held.count:
        self.start = max(self.end, self.held.rows[0].start)
        while self.origin + self.start >= self.ranges[self.walked_range, 1]:
            self.walked_range += 1
        # A long intron is crossed in many stretches, and only where there are ranges.
        if self.ranges[self.walked_range, 0] > self.origin + self.start + STRETCH:
            self.start = min(self.ranges[self.walked_range, 0] - self.origin - STRETCH, limit)
        if self.start >= min(limit, self.held.end):
            break
        self.end = min(limit, self.held.end, self.start + 2 * STRETCH)
        walk_stretch(self)
    self.held.retire(limit)
    # Under a deep pile, few reads end in a short stretch. Waiting for twice as many bounds the work.
    self.due, self.crowded_size = limit + STRETCH, 2 * self.held.size + BATCH_BYTES
    return 0


cdef int walk_stretch(Walker self) except -1 nogil:
    cdef Py_ssize_t count = self.end - self.start, index, at = self.walked_range
    cdef Cursor cursor
    self.window.cover(self.contig, self.start, self.end)
    self.first_site = self.sites.size // sizeof(Site)
    self.stretch = <Site*>extend_with_zeros(&self.sites, (count + 1) * sizeof(Site))
    self.sites.size -= sizeof(Site)
    for index in range(0 if self.keeps_differences else count):
        self.stretch[index].key = self.origin + self.start + index
    for index in range(self.held.count):
        cursor.held = &self.held.rows[index]
        __builtin_prefetch(self.held.stores[self.held.side].memory.data + cursor.held.offset + PREFETCH)
        if cursor.held.start < self.end and cursor.held.end > self.start:
            while self.origin + cursor.held.start >= self.ranges[at, 1]:
                at += 1
            cursor.range = at
            walk_read(self, &cursor, index)
    if not self.keeps_differences:
        add_up(self.stretch, count, self.window.codes + (self.start - self.window.start))
    return self.take_sites(False)


cdef void add_up(Site* sites, Py_ssize_t count, const uint8_t* codes) noexcept nogil:
    """Depths were kept as differences, so that a read costs the same whatever its length."""
    cdef int32_t[9] depths  # from `deleted` to `hidden`
    cdef Py_ssize_t index, track
    memset(depths, 0, sizeof(depths))
    for index in range(count):
        for track in range(9):
            depths[track] += (&sites[index].deleted)[track]
            (&sites[index].deleted)[track] = depths[track] * (codes[index] != BASE_N)
        sites[index].context = context_at(codes + index)


include "one_read.pxi"
include "primers.pxi"
