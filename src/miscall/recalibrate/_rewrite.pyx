"""Give reads their new qualities: five table look-ups and a conversion for each call."""

cimport cython
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memchr, memcpy

from miscall.alignments._buffer cimport Buffer, extend, release
from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport (
    DELETION, INSERTION, READ2, REVERSE, UNMAPPED, Read, Run, base_at, consumes_read, find_tag,
    first_run, genome_key, next_run, operation, operation_length, parse,
)
from miscall.formats.read_names cimport LANE_SHIFT, tile_key
from miscall.pileup.old_qualities cimport (
    KEPT, UNTOUCHED, OldQualities, append_mark, append_tag, find_free_name, find_old_qualities,
    has_qualities, put_back, remove_tag,
)
from miscall.recalibrate._covariates cimport (
    NOT_A_BASE, OFFSET, QUALITIES, TABLES, UNUSABLE, CallBuffer, Calls, find_cells,
)
from miscall.recalibrate.tags cimport name_of, no_way_back, off_scale

import numpy as np

from miscall.errors import DataError
from miscall.pileup import terms

cdef int GOOD_QUALITY = terms.GOOD_QUALITY

cdef enum:
    READS_AS_MISSING = 9  # "*" in SAM, if it is a read's only quality
    ANY_SAMPLE = -1  # as in error_sites.py
    LANES = 10  # as in layout.py
    UNALIGNED = 4  # as in model.py

cdef enum:  # as error_sites.Action
    KEEP, KEEP_OR_RAISE, REFUTE_POOR, REFUTE, CAP_FORWARD, CAP_REVERSE

cdef packed struct Site:  # as error_sites.SITE
    int64_t key
    float rate
    int16_t sample
    uint8_t action, base

cdef struct Treatment:  # of a read group
    int32_t tables, damage  # rows of the Lookup; negative for none
    int32_t sample  # whose error sites are its own
    int32_t is_unknown


@cython.final
cdef class Rewriter:
    """Applies a `model.Lookup`, then sites, then its damage, then `bins`."""

    cdef CallBuffer buffer
    cdef ReferenceWindow window
    cdef const int16_t[:, ::1] scores
    cdef const uint8_t[:, :, ::1] phreds
    cdef const uint8_t[:, :, :, :, ::1] damaged
    cdef const uint8_t[::1] seen, bins, caps
    cdef const uint32_t[::1] bad_tiles
    cdef const Site[::1] sites
    cdef Buffer fresh, expected
    cdef int64_t[:, ::1] tally
    cdef int[TABLES + 1] starts
    cdef int[2] first_cycles
    cdef int lowest_score, most_rise
    cdef bint spares_gaps
    cdef Py_ssize_t cycles
    cdef object source_name
    cdef readonly object changes  # calls by old and new quality
    cdef readonly int64_t records, without_qualities, unknown_group, longer, lowered, restored

    def __init__(self, lookup, to_phred, bins, sites, caps, window=None):
        """`sites` are in order of sample and key, and `caps` has the quality of each one's rate."""
        self.buffer, self.window = CallBuffer(to_phred, window), window
        self.scores, self.phreds, self.seen = lookup.scores, lookup.phreds, lookup.seen
        self.starts, self.lowest_score = lookup.starts, lookup.lowest_score
        self.cycles, self.bad_tiles, self.damaged = lookup.cycles, lookup.bad_tiles, lookup.damaged
        self.most_rise, self.first_cycles = lookup.most_rise, lookup.first_cycles
        self.bins, self.sites, self.caps, self.spares_gaps = bins, sites, caps, lookup.spares_gaps
        self.tally = self.changes = np.zeros((QUALITIES, QUALITIES), np.int64)

    def __dealloc__(self):
        release(&self.fresh)
        release(&self.expected)

    def rewrite_fastq(self, uint8_t[::1] text, const int64_t[:, ::1] fields,
                      const uint8_t[::1] mates, int tables, int damage):
        """Change a `fastq.Batch` in place."""
        cdef Py_ssize_t index, length
        cdef uint8_t* letters
        self.buffer.calls.first_cycle = 0
        with nogil:
            for index in range(fields.shape[0]):
                letters, length = &text[fields[index, 1]], fields[index, 2]
                if not self.buffer.load_text(letters, letters + length + 3, length):
                    with gil:
                        raise ValueError("the batch was read on another quality scale")
                self.buffer.calls.mate = mates[index] != 0
                self.predict(tables, tile_in_title(&text[fields[index, 0] + 1], letters - 1))
                if damage >= 0:
                    self.expect(NULL)
                    self.lower_damaged(damage)
                self.store(letters + length + 3, 1, OFFSET)
        self.records += len(fields)

    def rewrite_records(self, uint8_t[::1] chunk, const int32_t[:, ::1] records,
                        const int32_t[:, ::1] treatments, source_name,
                        bint undo, bint keep_old, bint restore_only):
        """A new chunk. `records` are rows of offset and read group, each of which has a Treatment.

        With `undo`, records first get the qualities back that they had before any run.
        """
        cdef bytearray result = PyByteArray_FromStringAndSize(NULL, 2 * len(chunk))
        cdef uint8_t* out = result
        cdef Py_ssize_t index, given = 0
        cdef Read read
        self.source_name = source_name
        with nogil:
            for index in range(records.shape[0]):
                parse(&chunk[records[index, 0]], &read)
                memcpy(out + given, read.record, read.size)
                parse(out + given, &read)
                if has_qualities(&read):
                    self.mind_old_qualities(&read, undo, keep_old, not restore_only)
                    if not restore_only:
                        self.recalibrate(&read, <const Treatment*>&treatments[records[index, 1], 0])
                else:
                    self.without_qualities += 1
                given += read.size
        self.records += len(records)
        del result[given:]
        return result

    cdef int refuse(self, problem) except -1:
        raise DataError(f"{self.source_name}: {problem}")

    cdef int mind_old_qualities(self, Read* read, bint undo, bint keep_old, bint marks) except -1 nogil:
        cdef OldQualities old = find_old_qualities(read)
        cdef char[2] name
        cdef bint has_room = True
        if old.past == KEPT:
            if undo:
                put_back(read, old.tag)
            self.restored += undo
            memcpy(name, old.tag, 2)
            remove_tag(read, old.mark)
            if not keep_old:
                remove_tag(read, find_tag(read, name))
        elif old.past != UNTOUCHED:
            with gil:
                self.refuse(no_way_back(read, old))
        elif keep_old:
            memcpy(name, b"OQ", 2)
            has_room = not find_tag(read, name) or find_free_name(read, b"q", name)
            append_tag(read, name, read.qualities, read.length, OFFSET)
        if not has_room or (marks and not append_mark(read, find_tag(read, name) if keep_old else NULL)):
            with gil:
                self.refuse(
                    f"read {name_of(read)!r} has all tags from yq to yz, and they are needed; "
                    "remove some with samtools view -x"
                )
        return 0

    cdef int recalibrate(self, Read* read, const Treatment* treatment) except -1 nogil:
        if not self.buffer.load_record(read):
            with gil:
                self.refuse(off_scale(read))
        cdef bint aligned = not read.flag & UNMAPPED and min(read.contig, read.position) >= 0
        self.unknown_group += treatment.is_unknown
        self.predict(treatment.tables, tile_key(read.name, read.name_length - 1))
        if treatment.damage >= 0:
            self.expect(read if aligned and self.window is not None else NULL)
        if self.spares_gaps and aligned:
            self.spare_gaps(read, treatment.damage >= 0)
        if self.sites.shape[0] and aligned:
            if treatment.sample != ANY_SAMPLE:
                self.treat_sites(read, treatment.sample, treatment.damage >= 0)
            self.treat_sites(read, ANY_SAMPLE, False)
        if treatment.damage >= 0:
            self.lower_damaged(treatment.damage)
        if read.flag & REVERSE:
            self.store(read.qualities + read.length - 1, -1, 0)
        else:
            self.store(read.qualities, 1, 0)
        if read.length == 1 and read.qualities[0] == READS_AS_MISSING:
            read.qualities[0] -= 1
        return 0

    cdef int predict(self, int row, uint32_t tile) except -1 nogil:
        """Fill `fresh`, in the order of the cycles. A negative row keeps the qualities."""
        cdef Calls calls = self.buffer.calls
        self.fresh.size = 0
        cdef uint8_t* fresh = <uint8_t*>extend(&self.fresh, calls.length)
        memcpy(fresh, calls.quality, calls.length)
        if row < 0:
            return 0
        self.longer += calls.first_cycle + calls.length > self.cycles
        cdef const uint8_t* seen = &self.seen[0]
        cdef const uint8_t* phreds = &self.phreds[row, 0, 0]
        cdef int score, table, width = self.phreds.shape[2], lowest = self.lowest_score, rise = self.most_rise
        cdef const int16_t* by_tile = &self.scores[row, self.starts[TABLES] + QUALITIES * self.place_of(tile)]
        cdef (const int16_t*)[TABLES] tables
        cdef uint16_t[TABLES] cells
        cdef Py_ssize_t i
        for table in range(TABLES):
            tables[table] = &self.scores[row, self.starts[table]]
        for i in range(max(self.first_cycles[calls.mate] - calls.first_cycle, 0), calls.length):
            if calls.base[i] < NOT_A_BASE and seen[calls.quality[i]]:
                find_cells(&calls, i, cells)
                score = by_tile[calls.quality[i]] - lowest
                for table in range(TABLES):
                    score += tables[table][cells[table]]
                score = phreds[(cells[0] & 7) * width + min(max(score, 0), width - 1)]
                fresh[i] = min(score, calls.quality[i] + rise)
        return 0

    cdef int place_of(self, uint32_t tile) noexcept nogil:
        cdef int index
        for index in range(self.bad_tiles.shape[0]):
            if self.bad_tiles[index] == tile:
                return LANES + index
        return tile >> LANE_SHIFT

    cdef int expect(self, const Read* read) except -1 nogil:
        """Fill `expected` with the reference's bases, where there is a `read` to align the calls."""
        cdef const Calls* calls = &self.buffer.calls
        cdef Py_ssize_t i, at
        cdef Run run
        cdef int code
        self.expected.size = 0
        cdef uint8_t* expected = <uint8_t*>extend(&self.expected, calls.length)
        for i in range(calls.length):
            expected[i] = UNALIGNED
        cdef bint more = read != NULL and first_run(read, &run)
        while more:
            self.window.cover(read.contig, run.position, run.position + run.length)
            for i in range(min(run.length, self.window.contig_length - run.position)):
                code, at = self.window.codes[run.position + i - self.window.start], run.offset + i
                if read.flag & REVERSE:
                    code, at = code if code == UNALIGNED else 3 - code, read.length - 1 - at
                expected[at] = code
            more = next_run(read, &run)
        return 0

    cdef void lower_damaged(self, int row) noexcept nogil:
        cdef const Calls* calls = &self.buffer.calls
        cdef const uint8_t* expected = self.expected.data
        cdef uint8_t* fresh = self.fresh.data
        cdef Py_ssize_t i
        cdef const uint8_t* table = &self.damaged[row, calls.mate, 0, 0, 0]
        for i in range(calls.length):
            if calls.base[i] < NOT_A_BASE:
                fresh[i] = table[(4 * expected[i] + calls.base[i]) * QUALITIES + fresh[i]]

    cdef void spare_gaps(self, const Read* read, bint is_damaged) noexcept nogil:
        """Callers weigh an indel by the calls in and around it, over as many bases as it is long."""
        cdef const Calls* calls = &self.buffer.calls
        cdef int64_t offset = 0, length, end, at, cycle
        cdef int index, kind
        for index in range(read.cigar_length):
            kind, length = operation(read, index), operation_length(read, index)
            end = offset + length * consumes_read(kind)
            if kind == INSERTION or kind == DELETION:
                for at in range(max(offset - length - 1, 0), min(end + length + 1, read.length)):
                    cycle = read.length - 1 - at if read.flag & REVERSE else at
                    self.fresh.data[cycle] = max(self.fresh.data[cycle], calls.quality[cycle])
                    if is_damaged and self.expected.data[cycle] == UNALIGNED:
                        self.expected.data[cycle] = calls.base[cycle]
            offset = end

    cdef void treat_sites(self, const Read* read, int sample, bint is_damaged) noexcept nogil:
        cdef int reverse = read.flag & REVERSE != 0
        cdef uint8_t* fresh = self.fresh.data
        cdef const uint8_t* stated = self.buffer.calls.quality
        cdef int64_t start, offset, cycle
        cdef Py_ssize_t index
        cdef const Site* site
        cdef bint shows
        cdef Run run
        cdef bint more = first_run(read, &run)
        while more:
            start = genome_key(read.contig, run.position)
            for index in range(self.first_site_from(sample, start), self.sites.shape[0]):
                site = &self.sites[index]
                if site.sample != sample or site.key >= start + run.length:
                    break
                offset = run.offset + site.key - start
                cycle = read.length - 1 - offset if reverse else offset
                shows = base_at(read, offset) == site.base
                if site.action <= KEEP_OR_RAISE:
                    if is_damaged and shows:
                        self.expected.data[cycle] = self.buffer.calls.base[cycle]
                    fresh[cycle] = max(fresh[cycle] * (site.action == KEEP_OR_RAISE), stated[cycle])
                elif site.action == REFUTE_POOR and shows and stated[cycle] >= GOOD_QUALITY:
                    fresh[cycle] = min(fresh[cycle], stated[cycle])
                elif site.action == CAP_FORWARD + reverse or (REFUTE_POOR <= site.action <= REFUTE and shows):
                    self.lowered += fresh[cycle] > self.caps[index]
                    fresh[cycle] = min(fresh[cycle], self.caps[index])
            more = next_run(read, &run)

    cdef Py_ssize_t first_site_from(self, int sample, int64_t key) noexcept nogil:
        cdef Py_ssize_t low = 0, high = self.sites.shape[0], middle
        while low < high:
            middle = (low + high) // 2
            if self.sites[middle].sample < sample or (
                self.sites[middle].sample == sample and self.sites[middle].key < key
            ):
                low = middle + 1
            else:
                high = middle
        return low

    cdef void store(self, uint8_t* target, Py_ssize_t step, uint8_t offset) noexcept nogil:
        cdef const uint8_t* old = self.buffer.calls.quality
        cdef const uint8_t* fresh = self.fresh.data
        cdef const uint8_t* bins = &self.bins[0]
        cdef int64_t* tally = &self.tally[0, 0]
        cdef uint8_t quality
        cdef Py_ssize_t i
        for i in range(self.buffer.calls.length):
            quality = bins[fresh[i]]
            tally[old[i] * QUALITIES + quality] += 1
            target[i * step] = quality + offset


cdef uint32_t tile_in_title(const uint8_t* title, const uint8_t* end) noexcept nogil:
    """The Sequence Read Archive may keep the instrument's name after its own."""
    cdef const uint8_t* space = <const uint8_t*>memchr(title, b" ", end - title)
    if not space:
        return tile_key(title, end - title)
    return tile_key(title, space - title) or tile_key(space, end - space)
