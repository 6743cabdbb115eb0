"""Walk aligned reads: sample their calls, and list what they show at each site."""

cimport cython
from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy

from miscall.alignments._buffer cimport Buffer, extend, take
from miscall.alignments._mates cimport MateTable, Overlap, first_overlap, next_overlap
from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport (
    BASE_AS_REFERENCE, BASE_N, REVERSE, USED, Filter, Read, Run, base_at, first_run, genome_key,
    next_run, parse, skip_reason,
)
from miscall.recalibrate._covariates cimport OFFSET, TABLES, CallBuffer, find_cells
from miscall.recalibrate.tags cimport (
    has_qualities, misfit, off_scale, our_tag, read_group, restore,
)

from dataclasses import asdict

import numpy as np

from miscall.alignments import SKIP_REASONS
from miscall.errors import DataError
from miscall.recalibrate import sample

cdef extern from *:
    int __builtin_ctzll(uint64_t) nogil

MAX_READ_GROUPS = 1000

cdef enum:
    WEAK_MISMATCH = 4  # the kinds of witness in sites.py
    REFERENCE = 5
    NO_QUALITIES = 7  # skip reasons after those of the read filter
    NOT_CONTROL = 8

cdef int CONFIDENT = sample.CONFIDENT

cdef packed struct Call:
    int64_t site
    uint64_t id
    uint16_t cells[TABLES]
    uint16_t group
    uint8_t stratum, rank, witness, mate_agrees

cdef packed struct Note:
    uint64_t id
    uint8_t witness, mate_agrees


@cython.final
cdef class Collector:
    """Feed it chunks in coordinate order. It reads `levels`, a Reservoir's, as they change."""

    cdef ReferenceWindow window
    cdef CallBuffer buffer
    cdef MateTable mates
    cdef Filter rules
    cdef const uint8_t[::1] levels, to_phred, controls
    cdef uint64_t seed
    cdef bint recalibrated, loaded
    cdef object source_name
    cdef Buffer calls, notes, blocks, mismatches
    cdef int64_t[NOT_CONTROL + 1] skips
    cdef readonly dict groups  # numbered as they appear
    cdef readonly int64_t reads
    cdef readonly int64_t frontier  # no later read covers a site before this

    def __init__(self, window, source_name, rules, to_phred, levels, recalibrated, controls, seed):
        """`controls` is None, or marks the only contigs to use, where sites need no witnesses."""
        self.window = window
        self.source_name = source_name
        self.rules = asdict(rules)
        self.to_phred = to_phred
        self.levels = levels
        self.recalibrated = recalibrated
        self.controls = controls
        self.seed = seed
        self.buffer = CallBuffer(to_phred, window)
        self.mates = MateTable() if controls is None else None
        self.groups = {}

    def __dealloc__(self):
        PyMem_RawFree(self.calls.data)
        PyMem_RawFree(self.notes.data)
        PyMem_RawFree(self.blocks.data)
        PyMem_RawFree(self.mismatches.data)

    @property
    def skipped(self):
        return dict(zip((*SKIP_REASONS, "no_qualities", "not_control"), self.skips))

    def collect(self, uint8_t[::1] chunk):
        """The chunk's calls, notes, blocks and mismatches. It overwrites the chunk's qualities."""
        cdef Py_ssize_t offset = 0
        cdef Read read, mate
        while offset < len(chunk):
            parse(&chunk[offset], &read)
            offset += read.size
            self.frontier = genome_key(read.contig, read.position)
            if self.admit(&read):
                self.add_read(&read)
                if self.mates is not None and self.mates.pair(&read, &mate):
                    self.reconcile(&read, &mate)
        return (
            np.frombuffer(take(&self.calls), sample.CALL),
            np.frombuffer(take(&self.notes), sample.NOTE),
            np.frombuffer(take(&self.blocks), np.int64).reshape(-1, 4),
            np.frombuffer(take(&self.mismatches), np.int64).reshape(-1, 4),
        )

    cdef int admit(self, Read* read) except -1:
        cdef int reason = skip_reason(read, &self.rules)
        if reason != USED:
            self.skips[reason] += 1
        elif self.controls is not None and not self.controls[read.contig]:
            self.skips[NOT_CONTROL] += 1
        elif not has_qualities(read):
            self.skips[NO_QUALITIES] += 1
        else:
            tag = our_tag(read, self.recalibrated)
            if tag and not restore(read, tag):
                raise DataError(f"{self.source_name}: {misfit(read, tag)}")
            self.reads += 1
            return 1
        return 0

    cdef int add_read(self, const Read* read) except -1:
        cdef Py_ssize_t index, count = self.window.find_mismatches(read)
        cdef int64_t first_site = genome_key(read.contig, 0), position, offset, end
        cdef int64_t stride = <int64_t>1 << min(self.levels[0], self.levels[1])
        cdef uint64_t key = self.key_of(read)
        cdef int witness, group = self.group_of(read)
        cdef Run run
        self.loaded = False
        for index in range(count):
            position = self.window.mismatches[index].position
            offset = self.window.mismatches[index].offset
            witness = self.witness(read, offset, position)
            add_row(&self.mismatches, first_site + position, witness, 1, group)
            self.offer(read, key, group, offset, position, witness)
        cdef bint more = first_run(read, &run)
        while more and run.position < self.window.contig_length:
            end = min(run.position + run.length, self.window.contig_length)
            add_row(&self.blocks, first_site + run.position, first_site + end,
                    strand(read), group)
            # Only every stride-th call can have the rank that a correct call needs.
            position = run.position + <int64_t>(-(key + run.offset) & (stride - 1))
            while position < end:
                offset = run.offset + position - run.position
                witness = self.witness(read, offset, position)
                if witness >> 1 == REFERENCE and self.reference_base(position) != BASE_N:
                    self.offer(read, key, group, offset, position, witness)
                position += stride
            more = next_run(read, &run)
        return 0

    cdef int offer(self, const Read* read, uint64_t key, int group, int64_t offset,
                   int64_t position, int witness) except -1:
        cdef Call call
        if not self.is_sampled(read, key, offset, witness):
            return 0
        if not self.loaded and not self.buffer.load_record(read):
            raise DataError(f"{self.source_name}: {off_scale(read)}")
        self.loaded = True
        find_cells(&self.buffer.calls, read.length - 1 - offset if strand(read) else offset,
                   call.cells)
        call.site, call.id = genome_key(read.contig, position), key + offset
        call.group, call.witness, call.mate_agrees = group, witness, 0
        call.stratum, call.rank = self.stratum(read, offset, witness), rank(key + offset)
        memcpy(extend(&self.calls, sizeof(call)), &call, sizeof(call))
        return 0

    cdef int reconcile(self, const Read* read, const Read* mate) except -1:
        """Both mates were added as if alone. Withdraw one where they overlap, and note that."""
        cdef uint64_t[2] keys = [self.key_of(read), self.key_of(mate)]
        cdef (const Read*)[2] pair = [read, mate]
        cdef int kept = (keys[0] ^ keys[1]) >> 63  # always the first would favour one strand
        cdef int64_t first_site = genome_key(read.contig, 0), position, end
        cdef int64_t[2] offsets
        cdef int[2] shown
        cdef int side, group = self.group_of(pair[1 - kept])
        cdef Note note
        cdef Overlap shared
        cdef bint more = first_overlap(read, mate, &shared)
        while more and shared.position < self.window.contig_length:
            end = min(shared.position + shared.length, self.window.contig_length)
            add_row(&self.blocks, first_site + end, first_site + shared.position,
                    strand(pair[1 - kept]), group)
            for position in range(shared.position, end):
                offsets[0] = shared.offset + position - shared.position
                offsets[1] = shared.mate_offset + position - shared.position
                for side in range(2):
                    shown[side] = self.witness(pair[side], offsets[side], position)
                if shown[1 - kept] >> 1 != REFERENCE:
                    add_row(&self.mismatches, first_site + position, shown[1 - kept], -1, group)
                for side in range(2):
                    if self.is_sampled(pair[side], keys[side], offsets[side], shown[side]):
                        note.id, note.witness = keys[side] + offsets[side], shown[kept]
                        note.mate_agrees = (
                            shown[1 - side] >> 1 == REFERENCE
                            and self.quality(pair[1 - side], offsets[1 - side]) >= CONFIDENT
                        )
                        memcpy(extend(&self.notes, sizeof(note)), &note, sizeof(note))
            more = next_overlap(read, mate, &shared)
        return 0

    cdef inline bint is_sampled(self, const Read* read, uint64_t key, int64_t offset,
                                int witness) noexcept:
        return (
            rank(key + offset) >= self.levels[self.stratum(read, offset, witness)]
            and self.quality(read, offset) >= self.rules.min_baseq
            and base_at(read, offset) != BASE_N
        )

    cdef inline int stratum(self, const Read* read, int64_t offset, int witness) noexcept:
        return (self.quality(read, offset) >= CONFIDENT) + 2 * (witness >> 1 != REFERENCE)

    cdef inline int witness(self, const Read* read, int64_t offset, int64_t position) noexcept:
        cdef int kind = base_at(read, offset), expected = self.reference_base(position)
        if kind == expected or kind == BASE_AS_REFERENCE or expected == BASE_N:
            kind = REFERENCE
        elif kind == BASE_N or self.quality(read, offset) < CONFIDENT:
            kind = WEAK_MISMATCH
        return 2 * kind + strand(read)

    cdef inline int reference_base(self, int64_t position) noexcept:
        return self.window.codes[position - self.window.start]

    cdef inline int quality(self, const Read* read, int64_t offset) noexcept:
        return self.to_phred[read.qualities[offset] + OFFSET]

    cdef uint64_t key_of(self, const Read* read) noexcept:
        """A random number that the same record always draws."""
        cdef uint64_t key = mix(self.seed << 16 | read.flag)
        cdef int index
        key = mix(key + genome_key(read.contig, read.position))
        for index in range(read.name_length):
            key = (key ^ read.name[index]) * 0x100000001B3ULL
        return mix(key)

    cdef int group_of(self, const Read* read) except -1:
        cdef bytes name = read_group(read)
        number = self.groups.get(name)
        if number is None:
            if len(self.groups) == MAX_READ_GROUPS:
                raise DataError(
                    f"{self.source_name} has more than {MAX_READ_GROUPS:,} read groups; "
                    "recalibrate each sample by itself"
                )
            number = self.groups[name] = len(self.groups)
        return number


cdef inline int add_row(Buffer* rows, int64_t site, int64_t second, int third, int group) except -1:
    """A block or a mismatch of `sites.Witnesses`."""
    cdef int64_t[4] row = [site, second, third, group]
    memcpy(extend(rows, sizeof(row)), row, sizeof(row))
    return 0


cdef inline int strand(const Read* read) noexcept:
    return read.flag & REVERSE != 0


cdef inline int rank(uint64_t call_id) noexcept:
    return __builtin_ctzll(call_id | 1ULL << 32)


cdef inline uint64_t mix(uint64_t value) noexcept:
    value = (value ^ value >> 31) * 0x9E3779B97F4A7C15ULL
    value = (value ^ value >> 29) * 0xBF58476D1CE4E5B9ULL
    return value ^ value >> 32
