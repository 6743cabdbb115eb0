"""What one read says of an allele, by its sequence and not only by how it was aligned."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport *
from miscall.molecules.placed cimport GAP, Difference, Placed, code_at
from miscall.molecules.rows cimport OVERHANG

cdef enum:  # Reading.shows
    NOTHING, THE_ALLELE, THE_REFERENCE, ANOTHER
    FIRST_COPY  # it enters the stretch that the allele duplicates, as reads with and without it do

cdef enum:  # a fit is a log odds in Phred, for "read from this sequence" against "from any"
    MATCH_FIT = 6
    WORST_MISMATCH = 12  # variants come in clusters, so no base weighs more against a sequence
    CLIP_COST = 18
    CLEAR_FIT = 24  # more than any single base can give
    LAID = 40  # bases on either side of an allele that are fitted
    CLUSTER = 8  # differences this close may be one change, which an aligner can write in many ways
    NOWHERE = -32768

cdef struct Reading:
    uint8_t shows, quality
    uint8_t is_laid  # it shows the allele by its sequence alone, and not as it was aligned
    int16_t[2] departs  # from an indel's sequence, coming from either side: bases from its position, or NOWHERE
    int32_t shift  # from a position in that sequence to the offset in SEQ
    int32_t[2] offsets  # in SEQ, of the first and the last base that tell

cdef struct Change:  # an allele on the current contig
    int64_t position
    int32_t removed, added
    const uint8_t* bases
    int64_t start, end  # what it replaces, with all the repeat in which it can slide
    bint is_in_repeat  # of several units


cdef inline void find_slide(Change* change, ReferenceWindow window) noexcept nogil:
    cdef int size = change.removed + change.added, left = 0, right = 0
    if not change.removed or not change.added:
        while left < OVERHANG and code_at(window, change.position - 1 - left) == (
            _gap_base(change, window, size - 1 - left % size)
        ) != BASE_N:
            left += 1
        while right < OVERHANG and code_at(window, change.position + change.removed + right) == (
            _gap_base(change, window, right % size)
        ) != BASE_N:
            right += 1
    change.start, change.end = change.position - left, change.position + change.removed + right
    change.is_in_repeat = 0 < 2 * shortest_period(change, window) <= change.end - change.start


cdef inline int shortest_period(const Change* change, ReferenceWindow window) noexcept nogil:
    """Of the bases that a plain indel adds or removes; 0 for any other change."""
    cdef int size = change.removed + change.added, unit, index
    for unit in range(1, size + 1 if not change.removed or not change.added else 0):
        index = unit
        while index < size and _gap_base(change, window, index) == _gap_base(change, window, index - unit):
            index += 1
        if index == size and size % unit == 0:
            return unit
    return 0


cdef inline int _gap_base(const Change* change, ReferenceWindow window, int index) noexcept nogil:
    return change.bases[index] if change.added else code_at(window, change.position + index)


cdef inline int32_t offset_at(const Placed* placed, int64_t position) noexcept nogil:
    """In SEQ, or -1 where the read has no aligned base."""
    cdef Run run
    if placed.read.cigar_length == 1:
        return position - placed.start if placed.start <= position < placed.end and placed.read.length else -1
    cdef bint more = first_run(&placed.read, &run)
    while more and run.position + run.length <= position:
        more = next_run(&placed.read, &run)
    return run.offset + position - run.position if more and run.position <= position else -1


cdef inline Reading read_base(
    const Placed* placed, ReferenceWindow window, const Difference* differences, int64_t position, int wanted
) noexcept nogil:
    """The differences are needed only if the read has gaps."""
    cdef Reading reading
    cdef int32_t offset = offset_at(placed, position), other
    cdef int expected = code_at(window, position), base
    reading.is_laid = False
    if placed.read.cigar_length > 1 and (offset < 0 or base_at(&placed.read, offset) != wanted):
        other = _respelled(placed, differences, position, wanted)
        reading.is_laid = other >= 0
        offset = other if other >= 0 else offset if offset >= 0 else _in_clip(placed, window, position)
    base = spelled_base(&placed.read, offset, expected) if offset >= 0 else BASE_N
    reading.shows, reading.quality, reading.offsets[0], reading.offsets[1] = NOTHING, 0, 0, 0
    for other in range(placed.count if offset < 0 and differences else 0):
        if differences[other].position <= position < differences[other].position + differences[other].span:
            offset = min(differences[other].offset, placed.read.length - 1)
            reading.shows, reading.quality = ANOTHER, differences[other].quality  # it is deleted
            reading.offsets[0] = reading.offsets[1] = offset
    if base != BASE_N and expected != BASE_N:
        reading.shows = THE_REFERENCE if base == expected else THE_ALLELE if base == wanted else ANOTHER
        reading.quality = placed.read.qualities[offset]
        reading.offsets[0] = reading.offsets[1] = offset
    return reading


cdef inline int32_t _respelled(
    const Placed* placed, const Difference* differences, int64_t position, int wanted
) noexcept nogil:
    """Where a gap has other differences beside it, the bases among them may go with either flank."""
    cdef int first = 0, last, side
    cdef int64_t start, stop, offset
    cdef bint has_gap
    while first < placed.count:
        last, has_gap = first, differences[first].base == GAP
        while last + 1 < placed.count and _are_one_change(&differences[last], &differences[last + 1]):
            last += 1
            has_gap |= differences[last].base == GAP
        start, stop = differences[first].offset, differences[last].offset + differences[last].taken
        for side in range(2 * (has_gap and last > first)):
            offset = start + position - differences[first].position
            if side:
                offset = stop + position - differences[last].position - differences[last].span
            if (
                max(start - CLUSTER // 2 * side, 0) <= offset < min(stop + CLUSTER // 2 * (1 - side), placed.read.length)
                and base_at(&placed.read, offset) == wanted
            ):
                return offset
        first = last + 1
    return -1


cdef inline bint _are_one_change(const Difference* first, const Difference* second) noexcept nogil:
    cdef bint cancel = first.base == GAP and first.taken + second.taken == first.span + second.span
    return second.offset - first.offset - first.taken <= (2 * CLUSTER if cancel else CLUSTER // 2) and (
        min(first.quality, second.quality) > WORST_MISMATCH
    )


cdef inline int32_t _in_clip(const Placed* placed, ReferenceWindow window, int64_t position) noexcept nogil:
    """The site's offset if it lies in a clip that clearly goes on as the reference does, or -1."""
    cdef int step = 1 if position >= placed.end else -1, fit = 0
    cdef int64_t at = placed.end if step > 0 else placed.start - 1
    cdef int64_t shift = placed.last + 1 - at if step > 0 else placed.first - 1 - at
    if placed.start <= position < placed.end or not placed.low <= position + shift < placed.high:
        return -1
    while placed.low <= at + shift < placed.high and code_at(window, at) != BASE_N:
        fit += MATCH_FIT if at == position else base_fit(&placed.read, at + shift, code_at(window, at))
        if fit >= CLEAR_FIT and (at - position) * step >= 0:
            return position + shift
        if fit < -CLIP_COST:
            return -1
        at += step
    return position + shift if fit + CLIP_COST >= CLEAR_FIT else -1


cdef inline int base_fit(const Read* read, int64_t offset, int expected) noexcept nogil:
    cdef int base = spelled_base(read, offset, expected)
    if base == BASE_N or expected == BASE_N:
        return 0
    return MATCH_FIT if base == expected else -min(read.qualities[offset], WORST_MISMATCH)
