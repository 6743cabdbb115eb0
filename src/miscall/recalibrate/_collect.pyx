"""Sample the calls of aligned reads, and count what all molecules show at their sites."""

from cpython.buffer cimport PyBUF_READ
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memcpy

from miscall.alignments._buffer cimport Buffer, extend, extend_with_zeros, release, take
from miscall.alignments.record cimport BASE_N, USED, Read, skip_reason
from miscall.pileup._held cimport Held
from miscall.formats.read_names cimport tile_id
from miscall.pileup._walker cimport WITNESS_ONLY, Cursor, Walker
from miscall.pileup.old_qualities cimport KEPT, UNTOUCHED, OldQualities, find_old_qualities, has_qualities, put_back
from miscall.pileup.rows cimport SUBSTITUTION, Event, Site
from miscall.recalibrate._covariates cimport OFFSET, UNUSABLE, CallBuffer, find_cells
from miscall.recalibrate.rows cimport *
from miscall.recalibrate.tags cimport no_way_back, off_scale

import numpy as np

from miscall.errors import DataError
from miscall.pileup import terms

cdef extern from *:
    int leading_zeros "__builtin_clz"(unsigned int) noexcept nogil

cdef enum:
    NOT_CONTROL = WITNESS_ONLY + 1
    MAX_READ_GROUPS = 1000  # each has a model of its own
    BATCH_BYTES = 1 << 20
    STEPS = 160  # as in minor_alleles.py
    RECURRING = 3  # calls of one allele; callers report fewer only at a low depth
    UNIT = 256  # sums of fractions are kept as integers, so that their order doesn't matter

cdef int GOOD_QUALITY = terms.GOOD_QUALITY

cdef Call call_layout
cdef Witnesses witness_layout
cdef Allele allele_layout
CALL = np.asarray(<Call[:1]>&call_layout).dtype
WITNESSES = np.asarray(<Witnesses[:1]>&witness_layout).dtype
ALLELE = np.asarray(<Allele[:1]>&allele_layout).dtype
STRAND_UNIT = UNIT


cdef class Collector(Walker):
    """Hands `add_calls` the sampled calls, and then `judge_calls` the witnesses at their sites.

    `add_alleles` gets all alleles of the sites where one recurs, and the cells of
    `minor_alleles.Spectrum` for those of every site. The witnesses last only as long as the call.
    It reads `levels`, a Reservoir's, as they change. `controls` is None, or marks the contigs to use.
    """

    cdef CallBuffer buffer
    cdef const Held* loaded
    cdef const uint8_t[::1] levels, to_phred, controls
    cdef Buffer calls, witnesses, alleles, recurring, spectrum
    cdef uint8_t[MAX_READ_GROUPS] has_group
    cdef int64_t[:, ::1] site_counts, exposures
    cdef int64_t[:, :, :, ::1] excesses
    cdef readonly object sites_by_depth  # by the reference's base
    # For damage.py, by the reference's base, direction, and allele: the top strand's excess and
    # its square; and what a rate of 1 would give.
    cdef readonly object excess, exposure

    def __init__(self, part, to_phred, levels, controls):
        super().__init__(part, [terms.Kind.SUBSTITUTION, terms.Kind.CALL], 1, keeps_every_base=True)
        self.to_phred, self.levels, self.controls = to_phred, levels, controls
        self.buffer = CallBuffer(to_phred, part.pileup.new_window())
        self.site_counts = self.sites_by_depth = np.zeros((4, STEPS), np.int64)
        self.excesses = self.excess = np.zeros((4, 2, 4, 2), np.int64)
        self.exposures = self.exposure = np.zeros((4, 2), np.int64)

    def __dealloc__(self):
        self.release_rows()

    cdef void release_rows(self) noexcept nogil:
        release(&self.calls)
        release(&self.witnesses)
        release(&self.alleles)
        release(&self.recurring)
        release(&self.spectrum)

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
        if event.kind == SUBSTITUTION:
            self.witnesses_at(event.site).molecules[kind][event.reverse] += not event.hidden
            if event.base != BASE_N:
                self.count_allele(event, expected)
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
        call.tile, call.change = event.tile, 4 * expected + event.base
        call.flow_cell = event.tile ^ tile_id(cursor.read.name, cursor.read.name_length - 1)
        call.strand = event.reverse ^ event.second_read
        call.mate_agrees = event.mate_base == expected and self.phred(event.mate_quality) >= GOOD_QUALITY
        kind = self.kind_of(event.mate_base, event.mate_quality, expected) if event.hidden else kind
        call.witness = 2 * kind + (event.reverse ^ event.hidden)
        if self.calls.size > BATCH_BYTES:
            self.owes_sites = True
            with gil:
                self.add_calls(take(&self.calls))
        return 0

    cdef inline int count_allele(self, const Event* event, int expected) except -1 nogil:
        # Until its site is complete, `support` holds the allele's number, from 1.
        cdef int32_t* number = &self.witnesses_at(event.site).support[event.base]
        if not number[0]:
            extend_with_zeros(&self.alleles, sizeof(Allele))
            number[0] = self.alleles.size // sizeof(Allele)
        cdef Allele* allele = <Allele*>self.alleles.data + number[0] - 1
        cdef int quality = self.phred(event.quality), theirs = self.phred(event.mate_quality)
        cdef int direction = event.reverse, strand = direction ^ event.second_read
        cdef bint good = quality >= GOOD_QUALITY, good_mate = theirs >= GOOD_QUALITY
        allele.calls[direction][strand][good] += 1
        allele.cycles[CYCLE_PLACES * direction + event.cycle // 8 % CYCLE_PLACES] += 1
        if event.mate_base == expected:
            allele.contradicted[direction][good] += good_mate or (theirs > UNUSABLE and not good)
        elif event.mate_base == event.base:
            allele.confirmed[direction][good and good_mate] += 1
        if good and not event.hidden and not (good_mate and event.mate_base == expected):
            allele.molecules[strand] += 1
        return 0

    cdef int take_sites(self, bint last) except -1 nogil:
        cdef Py_ssize_t count = self.sites.size // sizeof(Site), index
        self.loaded = NULL
        if not (last or self.owes_sites or self.sites.size + self.alleles.size > 2 * BATCH_BYTES):
            return 0
        cdef Witnesses* shown = self.witnesses_at(count) - count
        for index in range(count):
            self.complete(<Site*>self.sites.data + index, &shown[index])
        with gil:
            self.add_calls(take(&self.calls))
            self.judge_calls(PyMemoryView_FromMemory(<char*>shown, self.witnesses.size, PyBUF_READ))
            self.add_alleles(take(&self.recurring), take(&self.spectrum))
        self.owes_sites = self.sites.size = self.witnesses.size = self.alleles.size = 0
        if last:
            self.release_rows()
            with gil:
                self.buffer = None
        return 0

    cdef inline int complete(self, const Site* site, Witnesses* shown) except -1 nogil:
        cdef int side, base, reference = site.context // 25 % 5, molecules = 0
        cdef int32_t[2] depth
        cdef float[2] unit
        shown.key = site.key
        for side in range(2):
            depth[side] = site.calls[side][0] + site.calls[side][1]
            shown.molecules[REFERENCE][side] = depth[side] - site.hidden[side][0] - site.hidden[side][1]
            molecules += shown.molecules[REFERENCE][side]
        if not molecules:
            return 0
        cdef int step = step_of(molecules)
        self.site_counts[reference, step] += 1
        for side in range(2):
            unit[side] = <float>UNIT / <float>max(depth[side], 1)
            self.exposures[reference, side] += <int64_t>(
                unit[side] * site.calls[side][0] * site.calls[side][1]
            )
        if not shown.support[0] | shown.support[1] | shown.support[2] | shown.support[3]:
            return 0

        cdef Allele* allele
        cdef Allele* first = <Allele*>self.alleles.data
        cdef bint recurs = False
        for base in range(4):
            if shown.support[base]:
                recurs |= all_calls(&first[shown.support[base] - 1]) >= min(RECURRING, 2 + molecules // 16)
        for base in range(4):
            if not shown.support[base]:
                continue
            allele = &first[shown.support[base] - 1]
            allele.key, allele.reference, allele.base = site.key, reference, base
            memcpy(allele.depth, site.calls, sizeof(site.calls))
            memcpy(allele.hidden, site.hidden, sizeof(site.hidden))
            if recurs:
                memcpy(extend(&self.recurring, sizeof(Allele)), allele, sizeof(Allele))
            shown.support[base] = allele.molecules[0] + allele.molecules[1]
            if 4 * shown.support[base] <= molecules or shown.support[base] < RECURRING:
                self.compare_strands(allele, unit)
            if keeps_to_one_direction(allele, depth):
                shown.support[base] = -1
            elif shown.support[base]:
                (<int32_t*>extend(&self.spectrum, 4))[0] = (
                    ((4 * reference + base) * STEPS + step) * STEPS + step_of(shown.support[base])
                )
        return 0

    cdef inline void compare_strands(self, const Allele* allele, const float* unit) noexcept nogil:
        cdef int64_t excess
        cdef int side
        for side in range(2):
            excess = <int64_t>(unit[side] * (
                <double>allele.calls[side][0][1] * allele.depth[side][1]
                - <double>allele.calls[side][1][1] * allele.depth[side][0]
            ))
            self.excesses[allele.reference, side, allele.base, 0] += excess
            self.excesses[allele.reference, side, allele.base, 1] += excess * excess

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


cdef inline int step_of(int32_t count) noexcept nogil:
    """The count itself up to 16, and then eight steps for each doubling."""
    cdef int shift = max(28 - leading_zeros(count | 1), 0)
    return min(8 * shift + (count >> shift), STEPS - 1)


cdef inline int32_t all_calls(const Allele* allele) noexcept nogil:
    cdef int32_t total = 0, index
    for index in range(8):
        total += (<const int32_t*>allele.calls)[index]
    return total


cdef inline bint keeps_to_one_direction(const Allele* allele, const int32_t* depth) noexcept nogil:
    """The other direction should show six good calls or more, and has under a fifth of that."""
    cdef double expected
    cdef int side
    for side in range(2):
        expected = allele.calls[side][0][1] + allele.calls[side][1][1]
        expected *= depth[1 - side] / <double>max(depth[side], 1)
        if expected >= 6 and 5 * (allele.calls[1 - side][0][1] + allele.calls[1 - side][1][1]) < expected:
            return True
    return False
