"""Count the pairs of base calls in overlaps, and list those that disagree."""

from libc.math cimport exp
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

from miscall.alignments._buffer cimport release
from miscall.formats.tile_sums cimport TileSums, add_to_tile, tile_totals
from miscall.overlaps._lanes cimport (
    below, equal, first_lanes, lane_bits, lanes, load, repeated, store, times, trailing_zeros,
)
from miscall.overlaps._mates cimport (
    GARBLED, LONGEST_READ, N, PADDING, ROOM, Overlap, Record, Strand, encode, record_at, turn,
)

cdef enum:
    CONTEXTS = 125
    VERDICTS = 3  # as search.COUNTABLE
    # fastp corrects a poor base call by a good one, where the overlap is long and mostly agrees.
    UNUSABLE = 2
    POOR = 14
    GOOD = 30
    LONG_OVERLAP = 31
    FEW_DISAGREEMENTS = 3

cdef double LOG_RATE = -0.230259  # for each Phred

cdef struct Disagreement:  # as blame.DISAGREEMENT
    uint16_t cycle[2]
    uint8_t quality[2]
    uint8_t context[2]
    uint8_t verdict

cdef struct Pair:
    Strand reads[2]
    Strand turned  # the reverse complement of read 2
    uint8_t contexts[2][ROOM]


cdef inline void count_calls(
    const Strand* read, uint8_t* contexts, int start, int stop,
    int64_t* by_cycle, int64_t* by_context,
) noexcept nogil:
    cdef const uint8_t* bases = read.bases + PADDING
    cdef const uint8_t* qualities = read.qualities + PADDING
    cdef uint64_t eight_qualities, eight_contexts
    cdef Py_ssize_t i, k, quality
    for i in range(start, stop, 16):
        store(
            contexts + i,
            times(times(load(bases + i - 2), 5) + load(bases + i - 1), 5) + load(bases + i),
        )
    # Eight at a time from registers: a load between two increments would wait for the first.
    for i in range(start, stop - 7, 8):
        memcpy(&eight_qualities, qualities + i, 8)
        memcpy(&eight_contexts, contexts + i, 8)
        for k in range(8):
            quality = eight_qualities >> 8 * k & 255
            by_cycle[quality * LONGEST_READ + i + k] += 1
            by_context[quality * CONTEXTS + (eight_contexts >> 8 * k & 255)] += 1
    for i in range(stop - (stop - start) % 8, stop):
        quality = qualities[i]
        by_cycle[quality * LONGEST_READ + i] += 1
        by_context[quality * CONTEXTS + contexts[i]] += 1


cdef inline uint8_t likeliest_context(
    const Pair* pair, const Overlap* overlap, int read, int cycle
) noexcept nogil:
    """Errors come in runs, so the two bases before one are taken from the better mate."""
    cdef const Strand* own = &pair.reads[read]
    cdef const Strand* mate = &pair.reads[1 - read]
    cdef int first = overlap.fragment - overlap.stop if read else overlap.start
    cdef int before, at, facing, base, context = 0
    for before in range(cycle - 2, cycle):
        at, facing = PADDING + before, PADDING + overlap.fragment - 1 - before
        base = own.bases[at]
        if before >= first and mate.qualities[facing] > own.qualities[at] and mate.bases[facing] < N:
            base = 3 - mate.bases[facing]
        context = 5 * (context + base)
    return context + own.bases[PADDING + cycle]


cdef class Counter:
    """Adds to the arrays that it is given. Their first axis is for search.COUNTABLE."""

    cdef int64_t[:, :, :, ::1] by_cycle, by_context  # then read, quality, and cycle or context
    cdef TileSums[VERDICTS][2] by_tile  # pairs of calls, and disagreements
    cdef Disagreement[::1] disagreements
    cdef uint8_t min_quality
    cdef public Py_ssize_t listed  # rows of `disagreements` in use
    cdef Pair pair

    def __init__(self, by_cycle, by_context, disagreements, min_quality):
        self.by_cycle, self.by_context = by_cycle, by_context
        self.disagreements, self.min_quality = disagreements, min_quality
        memset(self.pair.reads[0].bases, N, PADDING)
        memset(self.pair.reads[1].bases, N, PADDING)

    def __dealloc__(self):
        for verdict in range(VERDICTS):
            release(&self.by_tile[verdict][0].slots)
            release(&self.by_tile[verdict][1].slots)

    def tile_sums(self, int verdict, int kind):
        """By a tile's id: its pairs of base calls (0), or its disagreements (1)."""
        return tile_totals(&self.by_tile[verdict][kind])

    def count(
        self,
        const uint8_t[::1] first_text, const int64_t[:, ::1] first_fields,
        const uint8_t[::1] second_text, const int64_t[:, ::1] second_fields,
        const Overlap[::1] overlaps, Py_ssize_t row,
    ):
        """Count from `row` on. Returns the next row, early if `disagreements` must be emptied."""
        cdef Record one, two
        with nogil:
            while row < len(overlaps) and self.listed + LONGEST_READ <= len(self.disagreements):
                if overlaps[row].verdict <= GARBLED:
                    one = record_at(&first_text[0], len(first_text), &first_fields[row, 0])
                    two = record_at(&second_text[0], len(second_text), &second_fields[row, 0])
                    self.count_pair(&one, &two, &overlaps[row])
                row += 1
        return row

    cdef int count_pair(
        self, const Record* one, const Record* two, const Overlap* overlap
    ) except -1 nogil:
        cdef Pair* pair = &self.pair
        cdef int start = overlap.start, stop = overlap.stop, fragment = overlap.fragment
        cdef int verdict = overlap.verdict, compared = stop - start, i, read, marks
        cdef Py_ssize_t listed = self.listed
        cdef lanes bases, facing, usable, least = repeated(self.min_quality)
        encode(one, stop, &pair.reads[0])
        encode(two, fragment - start, &pair.reads[1])
        turn(&pair.reads[1], fragment - start, &pair.turned)
        # All base calls are counted without a branch, and the few unusable ones taken out again.
        for read in range(2):
            count_calls(
                &pair.reads[read],
                pair.contexts[read],
                fragment - stop if read else start,
                fragment - start if read else stop,
                &self.by_cycle[verdict, read, 0, 0],
                &self.by_context[verdict, read, 0, 0],
            )
        for i in range(start, stop, 16):
            bases = load(pair.reads[0].bases + PADDING + i)
            facing = load(pair.turned.bases + PADDING + i - start)
            usable = equal((bases | facing) & repeated(N), repeated(0)) & ~(
                below(load(pair.reads[0].qualities + PADDING + i), least)
                | below(load(pair.turned.qualities + PADDING + i - start), least)
            )
            marks = lane_bits(first_lanes(stop - i) & ~(usable & equal(bases, facing)))
            while marks:
                compared -= not self.examine(overlap, i + trailing_zeros(marks))
                marks &= marks - 1
        add_to_tile(&self.by_tile[verdict][0], overlap.tile, compared)
        return add_to_tile(&self.by_tile[verdict][1], overlap.tile, self.listed - listed)

    cdef bint examine(self, const Overlap* overlap, int first_cycle) noexcept nogil:
        """List a pair of base calls that is no plain agreement, or uncount it if it is unusable."""
        cdef Disagreement* row = &self.disagreements[self.listed]
        cdef const Pair* pair = &self.pair
        cdef bint usable = True
        cdef int read
        row.cycle[0], row.cycle[1] = first_cycle, overlap.fragment - 1 - first_cycle
        row.verdict = overlap.verdict
        for read in range(2):
            row.quality[read] = pair.reads[read].qualities[PADDING + row.cycle[read]]
            row.context[read] = likeliest_context(pair, overlap, read, row.cycle[read])
            usable &= row.context[read] % 5 != N and row.quality[read] >= self.min_quality
        self.listed += usable
        for read in range(0 if usable else 2):
            self.by_cycle[row.verdict, read, row.quality[read], row.cycle[read]] -= 1
            self.by_context[
                row.verdict, read, row.quality[read], pair.contexts[read][row.cycle[read]]
            ] -= 1
        return usable


def count_poor_calls(
    const uint8_t[::1] first_text, const int64_t[:, ::1] first_fields,
    const uint8_t[::1] second_text, const int64_t[:, ::1] second_fields,
    const Overlap[::1] overlaps, double[:, ::1] sums,
):
    """Add the disagreements of poor base calls, seen and as stated, by whether the mate is good."""
    cdef Pair pair
    cdef Record one, two
    cdef const Overlap* overlap
    cdef Py_ssize_t row, i
    cdef int length, differing, worse, better
    cdef const uint8_t* bases
    cdef const uint8_t* qualities
    cdef const uint8_t* facing = pair.turned.bases + PADDING
    cdef const uint8_t* facing_qualities = pair.turned.qualities + PADDING
    for row in range(len(overlaps)):
        overlap = &overlaps[row]
        length, differing = overlap.stop - overlap.start, 0
        if overlap.verdict > GARBLED or length < LONG_OVERLAP:
            continue
        one = record_at(&first_text[0], len(first_text), &first_fields[row, 0])
        two = record_at(&second_text[0], len(second_text), &second_fields[row, 0])
        encode(&one, overlap.stop, &pair.reads[0])
        encode(&two, overlap.fragment - overlap.start, &pair.reads[1])
        turn(&pair.reads[1], overlap.fragment - overlap.start, &pair.turned)
        bases = pair.reads[0].bases + PADDING + overlap.start
        qualities = pair.reads[0].qualities + PADDING + overlap.start
        for i in range(length):
            differing += bases[i] != facing[i]
        for i in range(length if differing <= FEW_DISAGREEMENTS else 0):
            worse, better = min(qualities[i], facing_qualities[i]), max(qualities[i], facing_qualities[i])
            if UNUSABLE < worse <= POOR and (bases[i] | facing[i]) < N:
                sums[<int>(better >= GOOD), 0] += bases[i] != facing[i]
                sums[<int>(better >= GOOD), 1] += exp(LOG_RATE * worse) + exp(LOG_RATE * better)
