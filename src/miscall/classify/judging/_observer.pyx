"""Describe a read's call at a base or at an indel, with what is known of its molecule."""

import numpy as np

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

from miscall.alignments._buffer cimport extend, release
from miscall.alignments.record cimport *
from miscall.classify.judging._tallies cimport *
from miscall.classify.judging.reading cimport *
from miscall.pileup._held cimport Held
from miscall.pileup.rows cimport NO_MATE

from miscall.classify.judging import tallies
from miscall.pileup import history

cdef int PRIMER_LENGTH = tallies.PRIMER_LENGTH
cdef int INSIDE = tallies.INSIDE, MOST_COPIES = tallies.MOST_COPIES
cdef int[256] BAND = np.searchsorted(tallies.FRAGMENT_DISTANCES, range(256), "right").tolist()

cdef enum:
    BIN = 14  # its offset in a record

cdef struct Member:  # of a family: the held reads with one `fragment_hash`
    uint64_t family
    int32_t first, following, last


cdef class Observer(Walker):
    """The base of the classifier's walkers. Its reads have the instrument's own qualities."""

    def __init__(self, part, kinds):
        super().__init__(part, kinds)
        self.restores_qualities = not part.pileup.as_stated
        header = part.pileup.reader.header
        self.lost_old_qualities = history.was_discarded(header)

    def __dealloc__(self):
        release(&self.families)
        release(&self.slots)

    cdef int admit(self, Read* read, int32_t group) except -1 nogil:
        cdef int reason = skip_reason(read, &self.rules)
        # The record has no other use for its bin, so that remembers whether its qualities are lost.
        read.record[BIN] = reason == USED and self.restores_qualities and (
            not restore_qualities(read)
            or (self.lost_old_qualities and not find_tag(read, b"OQ"))
        )
        return reason

    cdef int take_read(self, const Cursor* cursor) except -1 nogil:
        cdef Call* call = <Call*>memset(&self.shared, 0, sizeof(Call))
        self.first_cycle, self.fragment = first_cycle_position(&cursor.read), fragment_length(&cursor.read)
        call.molecule, call.follows_mate = cursor.event.molecule, cursor.event.follows_mate
        call.reverse, call.strand = cursor.event.reverse, cursor.event.reverse ^ cursor.event.second_read
        call.start, call.marks = self.first_cycle & (START_SLOTS - 1), RECALIBRATED * cursor.read.record[BIN]
        call.marks |= HAS_PRIMERS * self.has_primers
        call.mate_base, call.copies = NO_MATE, 1
        return 0

    cdef int take_sites(self, bint last) except -1 nogil:
        self.has_families = self.sites.size = 0
        return 0

    cdef int describe(self, const Cursor* cursor, int32_t offset, Call* call) noexcept nogil:
        cdef const Read* read = &cursor.read
        cdef int32_t following = offset + 1 - 2 * self.shared.reverse
        call[0] = self.shared
        call.quality = read.qualities[offset]
        call.next_quality = read.qualities[following] if 0 <= following < read.length else NO_QUALITY
        call.left = min(offset + clipped_hard(read, 0), 255)
        call.right = min(read.length - 1 - offset + clipped_hard(read, read.cigar_length - 1), 255)
        # The first read starts at the 5' end of the original strand, and the second at its 3' end.
        cdef int64_t near = cycle_at(read, offset), far = self.fragment - 1 - near
        cdef int64_t distance = min(near, far if far >= 0 else 255, 255)
        cdef int end = (distance != near) ^ cursor.event.second_read
        call.band = INSIDE if BAND[distance] == INSIDE // 2 else BAND[distance] + INSIDE // 2 * end
        call.marks |= IN_PRIMER_REACH * (distance < PRIMER_LENGTH)
        return 0

    cdef int read_base(self, const Cursor* cursor, int64_t position, Call* call) except -1 nogil:
        """At a position in the cursor's current run."""
        cdef int expected = self.window.codes[position - self.window.start]
        self.describe(cursor, position + cursor.shift, call)
        call.base = spelled_base(&cursor.read, position + cursor.shift, expected)
        if cursor.paired:
            call.mate_base = spelled_base(&cursor.mate, position + cursor.mate_shift, expected)
            call.mate_quality, call.hidden = cursor.mate.qualities[position + cursor.mate_shift], cursor.hidden
        if call.base != expected and is_sound(call):
            call.copies = self.count_copies(cursor, position, call.base, NULL)
        if call.base != expected and cursor.read.cigar_length > 1:
            call.marks |= BESIDE_BREAK * is_beside_break(&cursor.read, position)
        return 0

    cdef int read_gap(self, const Cursor* cursor, const Indel* indel, Call* call) except -1 nogil:
        """Returns the offset in SEQ of the base before the repeat, if the read spans it."""
        cdef int32_t[2] ours, theirs
        cdef int64_t start = indel.repeat.start - 1
        cdef int expected = self.window.codes[start - self.window.start]
        cdef int shown = read_indel(&cursor.read, indel, ours), mate_shows = SILENT
        self.describe(cursor, ours[0] if shown != SILENT else 0, call)
        if cursor.has_mate:
            mate_shows = read_indel(&cursor.mate, indel, theirs)
        call.quality = flank_quality(&cursor.read, ours) if shown != SILENT else 0
        if shown == SILENT or call.quality < self.rules.min_baseq:
            call.base, call.hidden = NO_CALL, mate_shows != SILENT or cursor.has_mate and cursor.hidden
            return 0
        call.base = (expected + shown) & 3
        call.right = min(max(call.right - (ours[1] - ours[0]), 0), 255) if call.right < 255 else 255
        if mate_shows != SILENT:
            call.mate_base, call.hidden = (expected + mate_shows) & 3, cursor.hidden
            call.mate_quality = flank_quality(&cursor.mate, theirs)
        if shown == THE_INDEL and is_sound(call):
            call.copies = self.count_copies(cursor, start, THE_INDEL, indel)
        return ours[0]

    cdef int count_copies(self, const Cursor* cursor, int64_t position, int base, const Indel* indel) except -1 nogil:
        """Reads with the same ends are one molecule only if they agree, since amplicons share ends."""
        if not self.has_families:
            self.link_families()
        cdef Member* members = <Member*>self.families.data
        cdef int32_t index = members[cursor.held - self.held.rows].first
        cdef int agreeing = 0, differing = 0, shown
        cdef int32_t[2] flanks
        cdef Held* held
        cdef Read other
        while index >= 0 and agreeing < 2 * MOST_COPIES and differing < MOST_COPIES:
            held = &self.held.rows[index]
            if held.start <= position < held.end:
                parse(self.held.load(self.held.side, held, 2), &other)
                shown = read_indel(&other, indel, flanks) if indel else base_at_position(&other, position)
                agreeing += shown == base
                differing += shown != base and shown != (SILENT if indel else BASE_N)
            index = members[index].following
        return max(min(agreeing, MOST_COPIES), 1) if agreeing >= 2 * differing else 1

    cdef int link_families(self) except -1 nogil:
        cdef Py_ssize_t size = 4, index, slot
        cdef Read read
        while size < 2 * self.held.count:
            size *= 2
        self.families.size = self.slots.size = 0
        cdef Member* members = <Member*>extend(&self.families, self.held.count * sizeof(Member))
        cdef int32_t* slots = <int32_t*>memset(extend(&self.slots, 4 * size), 0xFF, 4 * size)
        for index in range(self.held.count):
            parse(self.held.load(self.held.side, &self.held.rows[index], 2), &read)
            members[index] = Member(fragment_hash(&read), index, -1, index)
            slot = members[index].family & (size - 1)
            while slots[slot] >= 0 and members[slots[slot]].family != members[index].family:
                slot = (slot + 1) & (size - 1)
            if slots[slot] < 0:
                slots[slot] = index
            else:
                members[index].first = slots[slot]
                members[members[slots[slot]].last].following = index
                members[slots[slot]].last = index
        self.has_families = True
        return 0


cdef inline int32_t clipped_hard(const Read* read, int index) noexcept nogil:
    return operation_length(read, index) * (operation(read, index) == HARD_CLIP)


cdef inline int flank_quality(const Read* read, const int32_t* flanks) noexcept nogil:
    """An indel has no quality of its own."""
    return (read.qualities[flanks[0]] + read.qualities[flanks[1]]) // 2
