"""Hold the reads until the input has passed some alleles, then join them into molecules at each."""

import numpy as np

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport memset

from miscall.alignments._buffer cimport Buffer, extend, extend_with_zeros, release, take
from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport *
from miscall.molecules.breaks cimport LONGEST_LAID_END, Break, fits_break, forget_if_straight, note_breaks
from miscall.molecules.indel_readings cimport fit_at, is_duplication, is_within, read_indel
from miscall.molecules.near cimport Near, blocks, note_differences
from miscall.molecules.placed cimport *
from miscall.molecules.readings cimport *
from miscall.molecules.rows cimport *
from miscall.pileup._held cimport Held
from miscall.pileup._walker cimport Walker
from miscall.pileup.hashing cimport Slot, empty_table, mix, slot_for
from miscall.pileup.marks cimport has_hairpin_mark

from miscall.molecules import terms
from miscall.pileup import history
from miscall.pileup.terms import GOOD_QUALITY as _GOOD_QUALITY

cdef extern from *:
    void __builtin_prefetch(const void*) nogil

cdef enum:
    LOOK_AHEAD = 8  # reads, for prefetching
    STRETCH = 1 << 12
    DEEP = 8192  # reads over a site, from which on those that lack an allele may be estimated
    DRAWN = 1024  # from at least so many
    CROWDED_BYTES = 1 << 19  # of held reads

cdef int GOOD_QUALITY = _GOOD_QUALITY, LONGEST_ALLELE = terms.LONGEST_ALLELE, FOLDED_END = terms.FOLDED_END

cdef Query query_layout
cdef Allele allele_layout
cdef Molecule molecule_layout
QUERY = np.asarray(<Query[:1]>&query_layout).dtype
ALLELE = np.asarray(<Allele[:1]>&allele_layout).dtype
MOLECULE = np.asarray(<Molecule[:1]>&molecule_layout).dtype


@cython.final
cdef class Gatherer(Walker):
    """Hands `consume` the alleles of sorted queries and their molecules. One without reads has none.

    Of each kind of molecule that lacks an allele, about `most` get a row. They are handed over when
    they fill so many bytes as `batch`.
    """

    cdef object consume
    cdef const Query[::1] queries
    cdef const uint8_t[::1] pool
    cdef int most, batch
    cdef bint discarded, may_estimate
    cdef int thinning  # at this site, one in 2 ** thinning of the molecules that lack an allele counts
    cdef Py_ssize_t coming, own_stop, arriving, admitted
    cdef Buffer placed, differences, near, chosen, readings, joined, table, alleles, molecules
    cdef readonly int64_t[<int>USED + 1] spanning  # the reads over a query, by SkipReason

    def __init__(self, part, queries, pool, most, consume, batch, may_estimate):
        super().__init__(part)
        self.queries, self.pool, self.most, self.consume, self.batch = queries, pool, most, consume, batch
        self.may_estimate = may_estimate
        self.coming, self.own_stop = queries["key"].searchsorted([part.start, part.end])
        self.arriving = self.coming
        self.held.memory_limit = 1 << 62  # each read is looked at many times, in any order
        self.discarded = history.was_discarded(part.pileup.reader.header)

    def __dealloc__(self):
        self.release_buffers()

    cdef void release_buffers(self) noexcept nogil:
        release(&self.placed)
        release(&self.differences)
        release(&self.near)
        release(&self.chosen)
        release(&self.readings)
        release(&self.joined)
        release(&self.table)
        release(&self.alleles)
        release(&self.molecules)

    def feed(self, uint8_t[::1] chunk, const int32_t[:, ::1] records):
        cdef Py_ssize_t index
        cdef Read read
        with nogil:
            for index in range(records.shape[0]):
                parse(&chunk[records[index, 0]], &read)
                self.arrive(&read)

    def finish(self):
        self.advance(INT32_MAX)
        self.hand_over()
        self.window.finish()
        self.held = self.window = None
        self.release_buffers()

    cdef int hand_over(self) except -1:
        self.consume(np.frombuffer(take(&self.alleles), ALLELE), np.frombuffer(take(&self.molecules), MOLECULE))
        return 0

    cdef int arrive(self, Read* read) except -1 nogil:
        cdef int64_t key = genome_key(read.contig, read.position), end = reference_end(read)
        cdef int reason = skip_reason(read, &self.rules)
        cdef Py_ssize_t query
        while self.arriving < self.own_stop and self.queries[self.arriving].key < key - OVERHANG:
            self.arriving += 1
        if self.arriving == self.own_stop or self.queries[self.arriving].key > key + end - read.position + OVERHANG:
            return 0
        # A read is counted by the part that has the first query under it.
        query = self.admitted = max(self.admitted, self.arriving)
        while query < self.own_stop and self.queries[query].key < key:
            query = self.admitted = query + 1
        if query < self.own_stop and (query == 0 or self.queries[query - 1].key < key):
            self.spanning[reason] += self.queries[query].key < key + max(end - read.position, 1)
        if reason != USED and (reason != SKIP_LOW_MAPQ or not read.length or not read.cigar_length):
            return 0
        if read.contig != self.contig:
            self.advance(INT32_MAX)
            self.window.cover(read.contig, read.position, read.position)
            self.contig, self.origin, self.due = read.contig, key - read.position, 0
        if read.position >= self.due or self.held.size > self.crowded_size:
            self.advance(read.position - OVERHANG)
            self.due, self.crowded_size = read.position + STRETCH, 3 * self.held.size // 2 + CROWDED_BYTES
        end = min(end, self.window.contig_length)
        if end > read.position:
            read.record[BIN + 1] = 0
            self.hold(read, end, reason)
        return 0

    cdef int advance(self, int64_t limit) except -1 nogil:
        """Answer the queries before `limit`, which no later read reaches."""
        cdef Py_ssize_t waiting = 0, index
        cdef int64_t position
        self.held.pair()
        self.placed.size = self.differences.size = self.near.size = 0
        cdef Placed* placed = <Placed*>extend(&self.placed, self.held.count * sizeof(Placed))
        for index in range(self.held.count):
            placed[index].is_ready = False
        while self.coming < self.own_stop and self.queries[self.coming].key < self.origin + limit and self.contig >= 0:
            position = self.queries[self.coming].key - self.origin
            if not waiting or self.queries[self.coming - 1].key != self.queries[self.coming].key:
                waiting = self.move_to(position, waiting)
            if self.near.size and position >= 0:
                self.window.cover(self.contig, position - 2 * LONGEST_ALLELE, position + 2 * LONGEST_ALLELE)
                self.gather(position)
            self.coming += 1
        self.held.retire(limit if limit == INT32_MAX else limit - OVERHANG - 1)
        return 0

    cdef Py_ssize_t move_to(self, int64_t position, Py_ssize_t waiting) except -1 nogil:
        """List the reads within OVERHANG. Takes and returns the first held one that is still beyond."""
        cdef Py_ssize_t index, kept = 0, depth = 0
        cdef Near* near
        cdef const Held* held
        while waiting < self.held.count and self.held.rows[waiting].start <= position + OVERHANG:
            near, held = <Near*>extend_with_zeros(&self.near, sizeof(Near)), &self.held.rows[waiting]
            near.index, near.start, near.end = waiting, held.start, held.end
            near.is_used, near.is_straight = held.group == USED, load_uint16(self.record_of(held) + 16) == 1
            waiting += 1
        near = <Near*>self.near.data
        for index in range(self.count_near()):
            depth += near[index].is_used & (near[index].start <= position) & (position < near[index].end)
            near[kept] = near[index]
            kept += near[index].end >= position - OVERHANG
        self.near.size, self.thinning = kept * sizeof(Near), 0
        while self.may_estimate and depth >= DEEP and depth >> self.thinning >= 2 * DRAWN and self.thinning < 8:
            self.thinning += 1
        return waiting

    cdef inline Py_ssize_t count_near(self) noexcept nogil:
        return self.near.size // sizeof(Near)

    cdef inline Placed* ready(self, Py_ssize_t index) noexcept nogil:
        cdef Placed* placed = <Placed*>self.placed.data + index
        if not placed.is_ready:
            self.place(placed, &self.held.rows[index])
        return placed

    cdef void place(self, Placed* placed, const Held* held) noexcept nogil:
        parse(self.record_of(held), &placed.read)
        restore_qualities(&placed.read)
        placed.start, placed.end = held.start, held.end
        placed.is_used = held.group == USED and not is_guessed(&placed.read)
        prepare(placed, self.window, held.molecule)
        placed.has_lost_qualities |= self.discarded and not find_tag(&placed.read, b"OQ")
        if self.has_primers:
            self.between_primers(&placed.read, held, placed.insert)

    cdef inline uint8_t* record_of(self, const Held* held) noexcept nogil:
        return self.held.stores[self.held.side].memory.data + held.offset

    cdef inline const Difference* differences_of(self, Placed* placed, int64_t site) except NULL nogil:
        list_differences(placed, self.window, site, &self.differences)
        extend(&self.differences, 0)
        return <Difference*>self.differences.data + placed.differences

    cdef int gather(self, int64_t position) except -1 nogil:
        cdef const Query* query = &self.queries[self.coming]
        cdef Change change = Change(position, query.removed, query.added, &self.pool[query.bases], position, position + 1, False)
        cdef Allele* allele = <Allele*>extend_with_zeros(&self.alleles, sizeof(Allele))
        cdef int index
        allele.query, allele.length = self.coming, query.added - query.removed
        if allele.length:
            find_slide(&change, self.window)
            allele.unit = min(shortest_period(&change, self.window), 255)
            allele.repeat = min(change.end - change.start, 255)
        else:
            allele.base = self.commonest(position) if query.bases == COMMONEST else query.bases
        for index in range(5):
            allele.context[index] = code_at(self.window, change.start + index - 2)
        self.read_all(&change, allele)
        if allele.length:
            weigh_indel_readings(self, &change)
        else:
            weigh_respelled(self, &change)
        if self.readings.size:
            join_molecules(self, &change, allele)
        else:
            self.alleles.size -= sizeof(Allele)
        if self.molecules.size > self.batch:
            with gil:
                self.hand_over()
        return 0

    cdef int commonest(self, int64_t position) except -1 nogil:
        cdef int[6] counts = [0, 0, 0, 0, 0, 0]
        cdef int base, best = 0, offset
        cdef Placed* placed
        cdef Py_ssize_t index
        for index in range(self.count_near()):
            placed = self.ready((<Near*>self.near.data)[index].index)
            offset = offset_at(placed, position)
            if offset >= 0 and placed.is_used and placed.read.qualities[offset] >= self.rules.min_baseq:
                counts[base_at(&placed.read, offset)] += 1
        counts[code_at(self.window, position)] = -1
        for base in range(4):
            best = base if counts[base] > counts[best] else best
        return best

    cdef int read_all(self, const Change* change, Allele* allele) except -1 nogil:
        """List the readings of the reads that say something."""
        cdef Py_ssize_t at, count = self.choose_reads(change)
        cdef const int32_t* chosen = <int32_t*>self.chosen.data
        cdef Held* held
        cdef Placed* placed
        cdef Placed* mate
        cdef Reading reading
        cdef Told* told
        self.readings.size = 0
        for at in range(count):
            placed, held = self.chosen_read(at, count, change.position), &self.held.rows[chosen[at]]
            if placed.start - (placed.first - placed.low) > change.end or (
                placed.end + (placed.high - 1 - placed.last) < change.start
            ):
                continue
            if allele.length:
                reading = read_indel(placed, self.window, self.differences_of(placed, change.position), change)
            elif placed.read.cigar_length > 1:
                reading = read_base(placed, self.window, self.differences_of(placed, change.position), change.position, allele.base)
            else:
                reading = read_base(placed, self.window, NULL, change.position, allele.base)
            if reading.shows == NOTHING or reading.quality < self.rules.min_baseq:
                continue
            if not placed.is_used:
                allele.unsure += reading.shows == THE_ALLELE and reading.quality >= GOOD_QUALITY
                continue
            told = <Told*>extend(&self.readings, sizeof(Told))
            told[0] = Told(
                reading, placed, placed.molecule, placed.copies, 0,
                UNSTATED_QUALITY if reading.quality == NO_QUALITY else max(reading.quality, 1),
                held.reverse, strand_of(placed), placed.has_tag,
            )
            mate = NULL
            if held.mate >= 0 and (reading.shows == THE_ALLELE or self.has_primers or placed.ends[1] - placed.ends[0] < placed.read.length):
                mate = self.mate_near(held.mate, change.position)
            if mate and (first_cycle_position(mate) - change.start) * (2 * held.reverse - 1) > 0:
                told.marks |= PAST_MATE
            if self.has_primers and (is_primed(placed, change) or (mate and mate.start <= change.start < mate.end and is_primed(mate, change))):
                told.marks |= PRIMED
        return 0

    cdef Py_ssize_t choose_reads(self, const Change* change) except -1 nogil:
        """List those that cover it; in a thinned pile, if they are drawn or may show it. Returns their number."""
        cdef Py_ssize_t at, count = 0, thinning = self.thinning
        cdef Near* near = <Near*>self.near.data
        cdef bint is_wanted
        cdef uint64_t around = blocks(change.start - CLUSTER // 2, change.end + CLUSTER // 2)
        cdef uint64_t here = <uint64_t>(change.added == change.removed) << (change.position & 63)
        self.chosen.size = 0
        cdef int32_t* chosen = <int32_t*>extend(&self.chosen, 4 * self.count_near())
        for at in range(self.count_near()):
            is_wanted = (not near.is_straight) | ((near.start <= change.end) & (near.end >= change.start))
            if thinning and is_wanted:
                if not near.is_noted:
                    self.note(near, change.position)
                is_wanted = (near.lot >> (8 - thinning) == 0) | ((near.odd & around) | (near.mismatches & here) != 0)
            chosen[count] = near.index
            count += is_wanted
            near += 1
        return count

    cdef inline Placed* chosen_read(self, Py_ssize_t at, Py_ssize_t count, int64_t position) noexcept nogil:
        """A deep pile fits no cache, so this sends for later reads, and then for what they point to."""
        cdef const int32_t* chosen = <int32_t*>self.chosen.data + at
        cdef const Placed* coming
        cdef size_t line
        if count >= DRAWN and at + 2 * LOOK_AHEAD < count:
            __builtin_prefetch(&self.held.rows[chosen[2 * LOOK_AHEAD]])
            coming = <Placed*>self.placed.data + chosen[2 * LOOK_AHEAD]
            for line in range(sizeof(Placed) // 64 + 2):
                __builtin_prefetch(<uint8_t*>coming + 64 * line)
            coming = <Placed*>self.placed.data + chosen[LOOK_AHEAD]
            if coming.is_ready:
                __builtin_prefetch(coming.read.cigar)
                __builtin_prefetch(coming.read.sequence + (position - coming.start) // 2)
                __builtin_prefetch(coming.read.qualities + (position - coming.start))
                __builtin_prefetch(<Difference*>self.differences.data + coming.differences)
        return self.ready(chosen[0])

    cdef int note(self, Near* near, int64_t position) except -1 nogil:
        cdef Placed* placed = self.ready(near.index)
        cdef Py_ssize_t mate = self.held.rows[near.index].mate
        note_differences(near, placed, self.differences_of(placed, position))
        if mate >= 0 and placed.end - placed.start <= NEIGHBOURHOOD:
            placed = self.ready(mate)
            note_differences(near, placed, self.differences_of(placed, position))
        return 0

    cdef inline Placed* mate_near(self, Py_ssize_t index, int64_t position) noexcept nogil:
        """Whether one further off is held depends on the other queries, so it must not count."""
        cdef Held* mate = &self.held.rows[index]
        return self.ready(index) if mate.start <= position + OVERHANG and mate.end >= position - OVERHANG else NULL


cdef inline bint is_primed(const Placed* placed, const Change* change) noexcept nogil:
    return not (placed.insert[0] <= change.start and change.end <= placed.insert[1])


include "joining.pxi"
include "rivals.pxi"
