"""Turn the walk's sites and events into the blocks of counts.py."""

from collections import Counter

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport memcpy, memset

from miscall.alignments._buffer cimport Buffer, extend, extend_with_zeros, release, take
from miscall.alignments._window cimport context_at
from miscall.alignments.record cimport (
    BASE_N, PAIRED, QC_FAILED, READ2, REVERSE, SECONDARY, SUPPLEMENTARY, USED, Read, base_at, cycle_at,
    genome_key, has_ambiguous_bases, load_int32, reference_end, skip_reason,
)
from miscall.formats._survey cimport SHORTEST_POLY_G, Surveyor
from miscall.formats.tile_sums cimport TileSums, add_to_tile, tile_totals
from miscall.pileup cimport marks, rows
from miscall.pileup._walker cimport Cursor, Walker
from miscall.scan.counts cimport *

from miscall.alignments.filters import SKIP_REASONS
from miscall.pileup.terms import Kind
from miscall.scan import counts

cdef enum:
    QUALITY_STRIDE = 64  # one call in so many stands for the others' qualities
    BALANCE_STRIDE = 16  # and one site in so many for the balance of the original strands
    HAIRPIN_END = 40  # bases; fragments fold back no further than this, on our real runs
    GAP_MARGIN = 10  # with fewer bases past a repeat, an aligner hides a read's indel

cdef struct PlacedCall:
    int32_t site
    Call call

cdef struct Sums:  # see counts.Denominators
    int64_t cycle_steps[2][2][TABLE_CYCLES + 1]
    int64_t libraries[LIBRARIES]
    int64_t qualities[LIBRARIES][2][2][256]
    int64_t ends[LIBRARIES][2][2][END_CYCLES][5]
    int64_t contexts[125][4]
    int64_t balance[2]

cdef Sums sums_layout
SUMS = np.asarray(<Sums[:1]>&sums_layout).dtype


@cython.final
cdef class SiteCounter(Walker):
    """Hands blocks to `consumer.add`. `trials` is "pairs" or "calls" to list their qualities too.

    `libraries` names the library of each read group.
    """

    cdef readonly object consumer
    cdef bint pair_trials
    cdef Py_ssize_t block_bytes
    cdef Buffer waiting, first_rows, block_sites, block_calls, letters
    cdef Sums sums
    cdef TileSums tiles
    cdef Surveyor surveyor
    cdef object libraries, library_names
    cdef const uint8_t[::1] library_of  # by the read group's number
    cdef Py_ssize_t groups
    cdef uint32_t tile  # these two are of the read that is being walked
    cdef int library

    def __init__(self, part, consumer, trials, libraries, block_bytes):
        kinds = [Kind.SUBSTITUTION, Kind.INSERTION, Kind.DELETION, Kind.RUN]
        super().__init__(part, kinds + [Kind.CALL] * bool(trials))
        self.consumer, self.pair_trials, self.block_bytes = consumer, trials == "pairs", block_bytes
        self.hashes_by_word = self.keeps_differences = True
        self.surveyor = Surveyor()
        self.library_names = sorted({"", *libraries.values()})
        self.libraries = libraries if len(self.library_names) <= LIBRARIES else {}

    def __dealloc__(self):
        self.release_buffers()
        release(&self.tiles.slots)

    cdef void release_buffers(self) noexcept nogil:
        release(&self.waiting)
        release(&self.first_rows)
        release(&self.letters)
        release(&self.block_sites)
        release(&self.block_calls)

    @property
    def totals(self):
        sums = np.frombuffer((<char*>&self.sums)[:sizeof(Sums)], SUMS)[0]
        ends = sums["ends"][..., :4]  # by library, read and direction, on the reference's strand
        contexts = sums["contexts"].reshape(5, 5, 5, 2, 2)  # by direction and original strand
        top, bottom = contexts[..., 0], contexts[..., ::-1, 1]
        bottom = bottom.transpose(2, 1, 0, 3)[np.ix_(*[[3, 2, 1, 0, 4]] * 3)]
        return counts.ReadTotals(
            np.array(self.reads)[: len(SKIP_REASONS) + 1],
            np.cumsum(sums["cycle_steps"], axis=2)[..., :TABLE_CYCLES],
            counts.Denominators(
                QUALITY_STRIDE * sums["qualities"],
                ends[:, :, 0] + ends[:, :, 1, :, ::-1],
                (top + bottom).reshape(125, 2).T,
                sums["balance"].copy(),
                self.surveyor.by_tile(tile_totals(&self.tiles)),
                +Counter(dict(zip(enumerate(self.library_names), sums["libraries"].tolist()))),
            ),
            self.surveyor.survey,
        )

    cdef int admit(self, Read* read, int32_t group) except -1 nogil:
        cdef int reason = skip_reason(read, &self.rules)
        # A read that lost its signal may not align, and then lies beside its mate.
        if (
            reason != USED
            and read.contig >= 0
            and not read.flag & (SECONDARY | SUPPLEMENTARY | QC_FAILED)
            and genome_key(read.contig, read.position) >= self.ranges[self.arriving_range, 0]
        ):
            self.survey(read, True)
        return reason

    cdef int take_read(self, const Cursor* cursor) except -1 nogil:
        cdef const Read* read = &cursor.read
        if read.position >= max(self.start, self.ranges[cursor.range, 0] - self.origin):
            self.tile = self.survey(read, cursor.held.has_unusable_calls)
        else:
            self.tile = self.surveyor.note_tile(read.name, read.name_length - 1, 0)
        if cursor.held.group >= self.groups:
            with gil:
                self.learn_groups()
        self.library = self.library_of[cursor.held.group]
        return 0

    cdef learn_groups(self):
        names = [self.libraries.get(group, "") for group in list(self.part.groups)]
        self.library_of, self.groups = bytes(map(self.library_names.index, names)), len(names)

    cdef int64_t survey(self, const Read* read, bint may_have_n) except -1 nogil:
        """Returns the id of its tile. Few reads need to be spelled out."""
        cdef bint reverse = read.flag & REVERSE != 0
        cdef int at, tail = 0, last = read.length - 1
        cdef const char* alphabet = b"TGCAN=" if reverse else b"ACGTN="
        cdef uint8_t* letters = NULL
        # The last cycles' codes, two to a byte. In BAM, 2 stands for C and 4 for G.
        cdef const uint8_t* end = read.sequence + (0 if reverse else read.length // 2 - SHORTEST_POLY_G // 2)
        cdef int dark = 2 if reverse else 4
        if read.length >= SHORTEST_POLY_G:
            for at in range(SHORTEST_POLY_G // 2):
                tail += (end[at] >> 4 == dark) + (end[at] & 15 == dark)
        if tail >= SHORTEST_POLY_G - 2 or may_have_n and has_ambiguous_bases(read):
            self.letters.size = 0
            letters = <uint8_t*>extend(&self.letters, read.length)
            for at in range(read.length):
                letters[at] = alphabet[base_at(read, last - at if reverse else at)]
        cdef uint32_t tile = self.surveyor.note_tile(read.name, read.name_length - 1, read.length)
        cdef int fragment = abs(load_int32(read.record + 32))  # TLEN
        self.surveyor.add(tile, read.flag & READ2 != 0, letters, read.length, fragment)
        return tile

    cdef int take(self, const Cursor* cursor, int32_t offset, rows.Event* event) except -1 nogil:
        cdef Call* call
        cdef int to_end
        if event.kind == rows.RUN:
            return self.add_run(cursor, offset, event)
        if event.kind == rows.SUBSTITUTION:
            call = self.list_call(event, MISMATCH, event.base, self.library)
            call.tile = self.tile
            if not cursor.read.flag & PAIRED and event.cycle >= END_CYCLES:
                to_end = last_cycle(&cursor.read) - event.cycle
                call.length = to_end + 1 if to_end < END_CYCLES else 0
            if (
                event.quality >= GOOD_QUALITY
                and min(event.left, event.right) < HAIRPIN_END
                and (event.mate_base == rows.NO_MATE or event.mate_base == event.base)
            ):
                call.hairpin = is_hairpin(self, cursor, offset, self.start + event.site)
            if event.mate_base != rows.NO_MATE:
                self.list_call(event, PAIRED_MISMATCH, event.base, event.mate_base)
        elif event.kind != rows.CALL:
            self.add_indel(cursor, event)
        elif not self.pair_trials or (event.mate_base != rows.NO_MATE and event.follows_mate):
            self.list_call(event, TRIAL, 0, event.mate_quality * self.pair_trials)
        return 0

    cdef inline int add_run(self, const Cursor* cursor, int32_t offset, const rows.Event* run) except -1 nogil:
        cdef int paired = run.mate_base != rows.NO_MATE, read = run.second_read
        cdef int first = min(run.cycle, TABLE_CYCLES), end = min(run.cycle + run.length, TABLE_CYCLES)
        self.sums.cycle_steps[0][read][first] += 1
        self.sums.cycle_steps[0][read][end] -= 1
        self.sums.cycle_steps[1][read][first] += paired
        self.sums.cycle_steps[1][read][end] -= paired
        cdef int64_t* by_quality = self.sums.qualities[self.library][paired][read]
        cdef const uint8_t* qualities = cursor.read.qualities + offset
        cdef int at = -(cursor.held.draw + offset) & (QUALITY_STRIDE - 1), length = run.length, _
        while True:
            for _ in range(3):  # as most reads need, without a branch to mispredict
                by_quality[qualities[min(at, length - 1)]] += at < length
                at += QUALITY_STRIDE
            if at >= length:
                break
        cdef const uint8_t* code = self.window.codes + (self.start + run.site - self.window.start)
        cdef int step = 1 - 2 * run.reverse
        cdef int64_t* by_base = &self.sums.ends[self.library][read][run.reverse][0][0]
        code += (length - 1) * run.reverse
        if first == 0 and length >= END_CYCLES:  # the compiler unrolls this one
            for at in range(END_CYCLES):
                by_base[5 * at + code[step * at]] += 1
        else:
            for at in range(first, min(end, END_CYCLES)):
                by_base[5 * at + code[step * (at - first)]] += 1
        if not cursor.read.flag & PAIRED:  # its end is counted as the start of a read 2
            by_base = &self.sums.ends[self.library][1][not run.reverse][0][0]
            end = last_cycle(&cursor.read)
            for at in range(max(run.cycle, END_CYCLES, end + 1 - END_CYCLES), min(run.cycle + length, end + 1)):
                by_base[5 * (end - at) + code[step * (at - run.cycle)]] += 1
        self.sums.libraries[self.library] += length
        return add_to_tile(&self.tiles, self.tile, length)

    cdef int add_indel(self, const Cursor* cursor, const rows.Event* event) except -1 nogil:
        cdef bint gained = event.kind == rows.INSERTED
        cdef marks.Repeat repeat = marks.repeat_at(
            self.window, self.start + event.site, event.length, gained, event.bases
        )
        cdef int mate = event.mate_base
        if mate == rows.NO_GAP and (
            cursor.mate.position > repeat.start - GAP_MARGIN
            or reference_end(&cursor.mate) < repeat.end + GAP_MARGIN
        ):
            mate = rows.NO_MATE
        cdef Call* call = self.list_call(event, GAINED if gained else LOST, event.bases & 3, mate)
        call.length = min(event.length, 255)
        if repeat.unit <= LONGEST_TABLED_UNIT and repeat.end - repeat.start >= shortest_repeat(repeat.unit):
            call.unit, call.repeat = repeat.unit, min(repeat.end - repeat.start, LONGEST_TABLED_REPEAT)
        return 0

    cdef inline Call* list_call(self, const rows.Event* of, int kind, int base, int mate) except NULL nogil:
        cdef Call* call = self.new_call(of.site)
        call.cycle, call.kind, call.base, call.mate = of.cycle, kind, base, mate
        call.reverse, call.second_read, call.quality = of.reverse, of.second_read, of.quality
        return call

    cdef inline Call* new_call(self, int32_t site) except NULL nogil:
        cdef PlacedCall* placed = <PlacedCall*>extend_with_zeros(&self.waiting, sizeof(PlacedCall))
        placed.site = site
        return &placed.call

    cdef int take_sites(self, bint last) except -1 nogil:
        cdef Py_ssize_t count = self.sites.size // sizeof(rows.Site)
        if count:
            list_repeats(self, count)
            self.add_to_block(count)
        self.sites.size = self.waiting.size = self.first_rows.size = 0
        if last or self.block_sites.size + self.block_calls.size > self.block_bytes:
            with gil:
                sites = np.frombuffer(take(&self.block_sites), counts.SITE)
                self.consumer.add(counts.Block(sites, np.frombuffer(take(&self.block_calls), counts.CALL)))
        if last:
            self.release_buffers()
        return 0

    cdef int add_to_block(self, Py_ssize_t count) except -1 nogil:
        """Keep the covered sites, and sort their calls by site."""
        cdef Py_ssize_t listed = self.waiting.size // sizeof(PlacedCall), index
        cdef PlacedCall* waiting = <PlacedCall*>self.waiting.data
        cdef int32_t* first_rows = <int32_t*>extend_with_zeros(&self.first_rows, 4 * count)
        cdef Call* calls = <Call*>extend(&self.block_calls, listed * sizeof(Call))
        cdef Site* site = <Site*>extend(&self.block_sites, count * sizeof(Site))
        cdef const rows.Site* walked = <rows.Site*>self.sites.data
        cdef const uint8_t* codes = self.window.codes + (self.start - self.window.start)
        cdef int32_t row = 0, contig = self.contig, start = self.start, forward, reverse
        cdef uint32_t[4] depths = [0, 0, 0, 0], hidden = [0, 0, 0, 0]  # as in rows.Site
        cdef int64_t* by_strand
        cdef int cell
        for index in range(listed):
            first_rows[waiting[index].site] += 1
        for index in range(count):
            for cell in range(4):
                depths[cell] += (<const uint32_t*>walked[index].calls)[cell]
                hidden[cell] += (<const uint32_t*>walked[index].hidden)[cell]
            forward, reverse = depths[0] + depths[1], depths[2] + depths[3]
            if not forward | reverse or codes[index] == BASE_N:
                first_rows[index] = -1
                continue
            by_strand = self.sums.contexts[25 * codes[index - 1] + 5 * codes[index] + codes[index + 1]]
            for cell in range(4):
                by_strand[cell] += depths[cell]
            site.contig, site.position, site.context = contig, start + index, context_at(codes + index)
            site.calls[0], site.calls[1] = forward, reverse
            site.pairs = hidden[0] + hidden[1] + hidden[2] + hidden[3]
            site.listed, first_rows[index] = first_rows[index], row
            row += site.listed
            site += 1
            if (start + index) & (BALANCE_STRIDE - 1) == 0:
                self.add_balance(
                    depths[0] + depths[2] - hidden[0] - hidden[2], depths[1] + depths[3] - hidden[1] - hidden[3]
                )
        for index in range(listed):
            if first_rows[waiting[index].site] >= 0:
                calls[first_rows[waiting[index].site]] = waiting[index].call
                first_rows[waiting[index].site] += 1
        self.block_sites.size = <char*>site - <char*>self.block_sites.data
        self.block_calls.size = <char*>(calls + row) - <char*>self.block_calls.data
        return 0

    cdef inline void add_balance(self, int64_t top, int64_t bottom) noexcept nogil:
        """Two molecules of a site are from opposite strands half of the time, unless it is stranded."""
        if top + bottom > 1:
            self.sums.balance[0] += top + bottom
            self.sums.balance[1] += <int64_t>(4.0 * top * bottom / (top + bottom - 1) + 0.5)


cdef inline int last_cycle(const Read* read) noexcept nogil:
    return min(cycle_at(read, 0 if read.flag & REVERSE else read.length - 1), 0xFFFF)


include "sequence_marks.pxi"
