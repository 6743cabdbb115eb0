"""Sample the calls of aligned reads, and count what all molecules show at their sites."""

from cpython.buffer cimport PyBUF_READ
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.math cimport pow
from libc.stdint cimport int32_t, int64_t, uint8_t

from miscall.alignments._buffer cimport Buffer, extend, extend_with_zeros, release, take
from miscall.alignments.record cimport BASE_N, USED, Read, skip_reason
from miscall.pileup._held cimport Held
from miscall.formats.read_names cimport tile_id, tile_key
from miscall.pileup._walker cimport WITNESS_ONLY, Cursor, Walker
from miscall.pileup.old_qualities cimport KEPT, UNTOUCHED, OldQualities, find_old_qualities, has_qualities, put_back
from miscall.pileup.rows cimport SUBSTITUTION, Event, Site
from miscall.recalibrate._covariates cimport OFFSET, CallBuffer, find_cells
from miscall.recalibrate.rows cimport *
from miscall.recalibrate.tags cimport no_way_back, off_scale

import numpy as np

from miscall.errors import DataError
from miscall.pileup import terms

cdef enum:
    NOT_CONTROL = WITNESS_ONLY + 1
    MAX_READ_GROUPS = 1000  # each has a model of its own
    BATCH_BYTES = 1 << 20
    # Callers hardly report an allele with less than two good molecules or five calls. In a deep
    # pile they need more: one for so many molecules, or for as many as the best quality promises.
    FEWEST_GOOD = 2
    FEWEST_CALLS = 5
    MOLECULES_PER_GOOD = 1000
    MOLECULES_PER_CALL = 100
    SHALLOW = 16  # molecules; from here on, it also takes a third call

cdef int GOOD_QUALITY = terms.GOOD_QUALITY

cdef Call call_layout
cdef Witnesses witness_layout
CALL = np.asarray(<Call[:1]>&call_layout).dtype
WITNESSES = np.asarray(<Witnesses[:1]>&witness_layout).dtype


cdef class Collector(Walker):
    """Hands `add_calls` the sampled calls, and then `judge_calls` the witnesses at their sites.

    The witnesses last only as long as the call. `add_alleles` gets the alleles that recur, each as
    four times its key plus its base.
    It reads `levels`, a Reservoir's, as they change. `controls` is None, or marks the contigs to use.
    """

    cdef CallBuffer buffer
    cdef const Held* loaded
    cdef const uint8_t[::1] levels, to_phred, controls
    cdef Buffer calls, witnesses, recurring
    cdef uint8_t[MAX_READ_GROUPS] has_group

    def __init__(self, part, to_phred, levels, controls):
        super().__init__(part, [terms.Kind.SUBSTITUTION, terms.Kind.CALL], 1, keeps_every_base=True)
        self.to_phred, self.levels, self.controls = to_phred, levels, controls
        self.buffer = CallBuffer(to_phred, part.pileup.new_window())

    def __dealloc__(self):
        self.release_rows()

    cdef void release_rows(self) noexcept nogil:
        release(&self.calls)
        release(&self.witnesses)
        release(&self.recurring)

    @property
    def groups(self):
        return {number for number in range(MAX_READ_GROUPS) if self.has_group[number]}

    cdef int admit(self, Read* read, int32_t group) except -1 nogil:
        cdef int reason = skip_reason(read, &self.rules)
        if reason != USED:
            return reason
        if self.controls is not None and not self.controls[read.contig]:
            return NOT_CONTROL
        if not has_qualities(read):
            return WITNESS_ONLY
        cdef OldQualities old = find_old_qualities(read)
        if old.past == KEPT:
            put_back(read, old.tag)
        elif old.past != UNTOUCHED:
            with gil:
                self.refuse(no_way_back(read, old))
        if group >= MAX_READ_GROUPS:
            with gil:
                self.refuse(f"over {MAX_READ_GROUPS:,} read groups; recalibrate each sample by itself")
        self.has_group[group] = True
        # Only every stride-th call can have the rank that a correct call needs.
        self.stride = <int64_t>1 << min(self.levels[0], self.levels[1])
        return USED

    cdef int refuse(self, problem) except -1:
        raise DataError(f"{self.part.pileup.reader.name}: {problem}")

    cdef int take(self, const Cursor* cursor, int32_t offset, Event* event) except -1 nogil:
        cdef int expected = self.window.codes[offset - cursor.shift - self.window.start]
        cdef int kind = self.kind_of(event.base, event.quality, expected)
        cdef int quality = self.phred(event.quality)
        cdef Witnesses* shown
        if event.kind == SUBSTITUTION:
            shown = self.witnesses_at(event.site)
            shown.molecules[kind] += not event.hidden
            if event.base != BASE_N:
                shown.calls[event.base] += 1
                shown.best[event.base] = max(shown.best[event.base], quality)
        elif kind != REFERENCE:
            return 0
        cdef int stratum = (quality >= GOOD_QUALITY) + 2 * (kind != REFERENCE)
        cdef int rank = trailing_zeros(cursor.held.draw + offset | 1ULL << 32)
        if rank < self.levels[stratum] or quality < self.rules.min_baseq or event.base == BASE_N:
            return 0
        if self.loaded != cursor.held:
            if not has_qualities(&cursor.read):
                return 0
            if not self.buffer.load_record(&cursor.read):
                with gil:
                    self.refuse(off_scale(&cursor.read))
            self.loaded = cursor.held
        cdef Call* call = <Call*>extend_with_zeros(&self.calls, sizeof(Call))
        offset = cursor.read.length - 1 - offset if event.reverse else offset
        find_cells(&self.buffer.calls, offset, call.cells)
        call.site, call.group, call.stratum, call.rank = event.site, event.group, stratum, rank
        call.tile, call.change = tile_key(cursor.read.name, cursor.read.name_length - 1), 4 * expected + event.base
        call.flow_cell = call.tile ^ tile_id(cursor.read.name, cursor.read.name_length - 1)
        call.strand = event.reverse ^ event.second_read
        call.mate_agrees = event.mate_base == expected and self.phred(event.mate_quality) >= GOOD_QUALITY
        call.witness = self.kind_of(event.mate_base, event.mate_quality, expected) if event.hidden else kind
        if self.calls.size > BATCH_BYTES:
            self.owes_sites = True
            with gil:
                self.add_calls(take(&self.calls))
        return 0

    cdef int take_sites(self, bint last) except -1 nogil:
        cdef Py_ssize_t count = self.sites.size // sizeof(Site), index
        self.loaded = NULL
        if not (last or self.owes_sites or self.sites.size > BATCH_BYTES):
            return 0
        cdef Witnesses* shown = self.witnesses_at(count) - count
        for index in range(count):
            self.complete(<Site*>self.sites.data + index, &shown[index])
        with gil:
            self.add_calls(take(&self.calls))
            self.judge_calls(PyMemoryView_FromMemory(<char*>shown, self.witnesses.size, PyBUF_READ))
            self.add_alleles(take(&self.recurring))
        self.owes_sites = self.sites.size = self.witnesses.size = 0
        if last:
            self.release_rows()
            with gil:
                self.buffer = None
        return 0

    cdef inline int complete(self, const Site* site, Witnesses* shown) except -1 nogil:
        cdef int side, base, calls, good, molecules = 0
        for side in range(2):
            molecules += site.calls[side][0] + site.calls[side][1] - site.hidden[side][0] - site.hidden[side][1]
        shown.key = site.key
        shown.molecules[REFERENCE] = molecules - shown.molecules[WEAK_MISMATCH]
        for base in range(4):
            shown.molecules[REFERENCE] -= shown.molecules[base]
            calls, good = shown.calls[base], shown.molecules[base]
            if calls >= FEWEST_CALLS + molecules // MOLECULES_PER_CALL or (
                good >= FEWEST_GOOD and (calls > 2 or molecules < SHALLOW)
                and molecules < (good - FEWEST_GOOD + 1) * max(MOLECULES_PER_GOOD, pow(10, shown.best[base] / 10.0))
            ):
                (<int64_t*>extend(&self.recurring, 8))[0] = 4 * site.key + base
        return 0

    cdef inline Witnesses* witnesses_at(self, Py_ssize_t site) except NULL nogil:
        cdef Py_ssize_t missing = (site + 1) * sizeof(Witnesses) - self.witnesses.size
        if missing > 0:
            extend_with_zeros(&self.witnesses, missing)
        return <Witnesses*>self.witnesses.data + site

    cdef inline int kind_of(self, int base, uint8_t quality, int expected) noexcept nogil:
        if base == expected:
            return REFERENCE
        return WEAK_MISMATCH if base == BASE_N or self.phred(quality) < GOOD_QUALITY else base

    cdef inline int phred(self, uint8_t quality) noexcept nogil:
        return self.to_phred[quality + OFFSET] if quality < 256 - OFFSET else quality
