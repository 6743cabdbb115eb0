"""Give reads their new qualities: five table look-ups and a conversion for each call."""

cimport cython
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memcpy, memmove, strlen

from miscall.alignments.record cimport (
    REVERSE, UNMAPPED, Read, Run, find_tag, first_run, genome_key, next_run, parse,
)
from miscall.pileup.old_qualities cimport KEPT, UNTOUCHED, OldQualities, find_old_qualities, put_back
from miscall.recalibrate._covariates cimport (
    NOT_A_BASE, OFFSET, QUALITIES, TABLES, CallBuffer, Calls, find_cells,
)
from miscall.recalibrate.tags cimport has_qualities, name_of, no_way_back, off_scale, read_group

import numpy as np

from miscall.errors import DataError

cdef enum:
    TAG_OVERHEAD = 4  # a text tag's name, type and closing NUL
    READS_AS_MISSING = 9  # "*" in SAM, if it is a read's only quality


@cython.final
cdef class Rewriter:
    """Applies a `model.Lookup`, then the caps of error sites, then `bins`."""

    cdef CallBuffer buffer
    cdef const int16_t[:, ::1] scores
    cdef const uint8_t[:, :, ::1] phreds
    cdef const uint8_t[::1] seen, bins, caps
    cdef const int64_t[::1] sites
    cdef uint8_t[::1] fresh
    cdef int64_t[:, ::1] tally
    cdef int[TABLES] starts
    cdef int lowest_score, shared_row
    cdef Py_ssize_t cycles
    cdef dict rows
    cdef object source_name
    cdef readonly object changes  # calls by old and new quality
    cdef readonly int64_t records, without_qualities, unknown_group, longer, lowered, restored

    def __init__(self, lookup, to_phred, bins, sites, caps, window=None):
        """`sites` are sorted keys, doubled, plus one for the reverse strand."""
        self.buffer = CallBuffer(to_phred, window)
        self.scores, self.phreds, self.seen = lookup.scores, lookup.phreds, lookup.seen
        self.starts, self.lowest_score = lookup.starts, lookup.lowest_score
        self.rows, self.shared_row, self.cycles = lookup.rows, lookup.shared_row, lookup.cycles
        self.bins, self.sites, self.caps = bins, sites, caps
        self.tally = self.changes = np.zeros((QUALITIES, QUALITIES), np.int64)
        self.fresh = np.zeros(1, np.uint8)

    def rewrite_fastq(self, uint8_t[::1] text, const int64_t[:, ::1] fields,
                      const uint8_t[::1] mates, bytes group):
        """Change a `fastq.Batch` in place."""
        cdef Py_ssize_t index, length
        cdef uint8_t* letters
        cdef int row = self.rows.get(group, self.shared_row)
        self.buffer.calls.first_cycle = 0
        for index in range(len(fields)):
            letters, length = &text[fields[index, 1]], fields[index, 2]
            if not self.buffer.load_text(letters, letters + length + 3, length):
                raise ValueError("the batch was read on another quality scale")
            self.buffer.calls.mate = mates[index] != 0
            self.predict(row)
            self.store(letters + length + 3, 1, OFFSET)
        self.records += len(fields)

    def rewrite_records(self, uint8_t[::1] chunk, source_name, bint unmarked,
                        bint undo, bint keep_old, bint restore_only):
        """A new chunk. `unmarked` says that the OQ tags are those of an earlier run.

        With `undo`, records first get the qualities back that they had before any run.
        """
        cdef bytearray result = bytearray(2 * len(chunk))
        cdef uint8_t* out = result
        cdef Py_ssize_t taken = 0, given = 0
        cdef Read read
        self.source_name = source_name
        while taken < len(chunk):
            parse(&chunk[taken], &read)
            memcpy(out + given, read.record, read.size)
            taken += read.size
            parse(out + given, &read)
            if has_qualities(&read):
                self.mind_old_qualities(&read, unmarked, undo, keep_old, not restore_only)
                if not restore_only:
                    self.recalibrate(&read)
            else:
                self.without_qualities += 1
            self.records += 1
            given += read.size
        del result[given:]
        return result

    cdef int mind_old_qualities(self, Read* read, bint unmarked, bint undo,
                                bint keep_old, bint marks) except -1:
        cdef OldQualities old = find_old_qualities(read, unmarked)
        cdef char[16] value = b"miscall:none\0\0\0\0"
        cdef char[2] name
        if old.past == KEPT:
            if undo:
                put_back(read, old.tag)
            self.restored += undo
            if keep_old and old.mark:
                return 0
            memcpy(name, old.tag, 2)
            # The later one goes first, so that the other stays in its place.
            if old.mark > old.tag:
                remove_tag(read, old.mark)
            if not keep_old:
                remove_tag(read, old.tag)
            if old.mark and old.mark < old.tag:
                remove_tag(read, old.mark)
        elif old.past != UNTOUCHED:
            raise DataError(f"{self.source_name}: {no_way_back(read, old)}")
        elif keep_old:
            memcpy(name, b"OQ", 2)
            if find_tag(read, name):
                self.find_free_name(read, b"q", name)
            append_tag(read, name, read.qualities, read.length, OFFSET)
        if keep_old:
            value[8], value[9], value[10] = name[0], name[1], 0
        if marks:
            self.find_free_name(read, b"m", name)
            append_tag(read, name, <uint8_t*>value, strlen(value), 0)
        return 0

    cdef int find_free_name(self, const Read* read, char letter, char* name) except -1:
        name[0], name[1] = b"y", letter
        while find_tag(read, name):
            name[1] += 1
            if name[1] > b"z":
                raise DataError(
                    f"{self.source_name}: read {name_of(read)!r} has all tags from y{chr(letter)} "
                    "to yz, and we need one of them; remove one with samtools view -x"
                )
        return 0

    cdef int recalibrate(self, Read* read) except -1:
        if not self.buffer.load_record(read):
            raise DataError(f"{self.source_name}: {off_scale(read)}")
        row = self.rows.get(read_group(read))
        if row is None:
            self.unknown_group += 1
        self.predict(self.shared_row if row is None else row)
        if len(self.sites) and not read.flag & UNMAPPED and min(read.contig, read.position) >= 0:
            self.lower_at_sites(read)
        if read.flag & REVERSE:
            self.store(read.qualities + read.length - 1, -1, 0)
        else:
            self.store(read.qualities, 1, 0)
        if read.length == 1 and read.qualities[0] == READS_AS_MISSING:
            read.qualities[0] -= 1
        return 0

    cdef int predict(self, int row) except -1:
        """Fill `fresh`, in the order of the cycles. A negative row keeps the qualities."""
        cdef Calls calls = self.buffer.calls
        if calls.length > len(self.fresh):
            self.fresh = np.zeros(calls.length + calls.length // 4, np.uint8)
        cdef uint8_t* fresh = &self.fresh[0]
        memcpy(fresh, calls.quality, calls.length)
        if row < 0:
            return 0
        self.longer += calls.first_cycle + calls.length > self.cycles
        cdef const uint8_t* seen = &self.seen[0]
        cdef const uint8_t* phreds = &self.phreds[row, 0, 0]
        cdef int score, table, width = self.phreds.shape[2], lowest = self.lowest_score
        cdef (const int16_t*)[TABLES] tables
        cdef uint16_t[TABLES] cells
        cdef Py_ssize_t i
        for table in range(TABLES):
            tables[table] = &self.scores[row, self.starts[table]]
        for i in range(calls.length):
            if calls.base[i] < NOT_A_BASE and seen[calls.quality[i]]:
                find_cells(&calls, i, cells)
                score = -lowest
                for table in range(TABLES):
                    score += tables[table][cells[table]]
                fresh[i] = phreds[(cells[0] & 7) * width + min(max(score, 0), width - 1)]
        return 0

    cdef void lower_at_sites(self, const Read* read) noexcept:
        cdef int reverse = read.flag & REVERSE != 0
        cdef int64_t start, offset
        cdef Py_ssize_t index
        cdef Run run
        cdef bint more = first_run(read, &run)
        while more:
            start = genome_key(read.contig, run.position)
            index = self.first_site_from(2 * start)
            while index < len(self.sites) and self.sites[index] >> 1 < start + run.length:
                if self.sites[index] & 1 == reverse:
                    offset = run.offset + (self.sites[index] >> 1) - start
                    offset = read.length - 1 - offset if reverse else offset
                    if self.fresh[offset] > self.caps[index]:
                        self.fresh[offset] = self.caps[index]
                        self.lowered += 1
                index += 1
            more = next_run(read, &run)

    cdef Py_ssize_t first_site_from(self, int64_t key) noexcept:
        cdef Py_ssize_t low = 0, high = len(self.sites), middle
        while low < high:
            middle = (low + high) // 2
            if self.sites[middle] < key:
                low = middle + 1
            else:
                high = middle
        return low

    cdef void store(self, uint8_t* target, Py_ssize_t step, uint8_t offset) noexcept:
        cdef const uint8_t* old = self.buffer.calls.quality
        cdef const uint8_t* fresh = &self.fresh[0]
        cdef const uint8_t* bins = &self.bins[0]
        cdef int64_t* tally = &self.tally[0, 0]
        cdef uint8_t quality
        cdef Py_ssize_t i
        for i in range(self.buffer.calls.length):
            quality = bins[fresh[i]]
            tally[old[i] * QUALITIES + quality] += 1
            target[i * step] = quality + offset


cdef void append_tag(
    Read* read, const char* name, const uint8_t* text, Py_ssize_t length, uint8_t offset
) noexcept nogil:
    cdef uint8_t* tag = read.record + read.size
    cdef Py_ssize_t i
    tag[0], tag[1], tag[2] = name[0], name[1], b"Z"
    for i in range(length):
        tag[3 + i] = text[i] + offset
    tag[3 + length] = 0
    resize(read, read.size + length + TAG_OVERHEAD)


cdef void remove_tag(Read* read, uint8_t* tag) noexcept nogil:
    cdef Py_ssize_t size = strlen(<char*>tag + 3) + TAG_OVERHEAD
    memmove(tag, tag + size, read.record + read.size - tag - size)
    resize(read, read.size - size)


cdef void resize(Read* read, Py_ssize_t size) noexcept nogil:
    cdef int32_t stated = size - 4
    memcpy(read.record, &stated, 4)
    read.size = size
