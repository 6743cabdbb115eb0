"""What one read says of an allele, by its sequence and not only by how it was aligned."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport abs

from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport *
from miscall.molecules.placed cimport GAP, Difference, Placed, code_at
from miscall.molecules.rows cimport OVERHANG

cdef enum:  # Reading.shows
    NOTHING, THE_ALLELE, THE_REFERENCE, ANOTHER

cdef enum:  # a fit is a log odds in Phred, for "read from this sequence" against "from any"
    MATCH_FIT = 6
    WORST_MISMATCH = 12  # variants come in clusters, so no base weighs more against a sequence
    CLIP_COST = 18
    CLEAR_FIT = 24  # more than any single base can give
    LAID = 40  # bases on either side of an allele that are fitted
    CLUSTER = 8  # differences this close may be one change, which an aligner can write in many ways

cdef struct Reading:
    int shows, quality
    int32_t[2] offsets  # in SEQ, of the first and the last base that tell

cdef struct Fit:  # of some bases, of which those at either end may be clipped
    int open  # with the last one aligned
    int best  # with at least that one clipped

cdef struct Change:  # an allele on the current contig
    int64_t position
    int32_t removed, added
    const uint8_t* bases
    int64_t start, end  # what it replaces, with all the repeat in which it can slide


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
    if placed.read.cigar_length > 1 and (offset < 0 or base_at(&placed.read, offset) != wanted):
        other = _respelled(placed, differences, position, wanted)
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
        while last + 1 < placed.count and (
            differences[last + 1].offset - differences[last].offset - differences[last].taken <= CLUSTER // 2
            and min(differences[last].quality, differences[last + 1].quality) > WORST_MISMATCH
        ):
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


cdef inline int32_t _in_clip(const Placed* placed, ReferenceWindow window, int64_t position) noexcept nogil:
    """The site's offset if it lies in a clip that clearly goes on as the reference does, or -1."""
    cdef int step = 1 if position >= placed.end else -1, fit = 0
    cdef int64_t at = placed.end if step > 0 else placed.start - 1
    cdef int64_t shift = placed.last + 1 - at if step > 0 else placed.first - 1 - at
    if placed.start <= position < placed.end or not placed.low <= position + shift < placed.high:
        return -1
    while placed.low <= at + shift < placed.high and code_at(window, at) != BASE_N:
        fit += MATCH_FIT if at == position else _base_fit(&placed.read, at + shift, code_at(window, at))
        if fit >= CLEAR_FIT and (at - position) * step >= 0:
            return position + shift
        if fit < -CLIP_COST:
            return -1
        at += step
    return position + shift if fit + CLIP_COST >= CLEAR_FIT else -1


cdef inline int _base_fit(const Read* read, int64_t offset, int expected) noexcept nogil:
    cdef int base = spelled_base(read, offset, expected)
    if base == BASE_N or expected == BASE_N:
        return 0
    return MATCH_FIT if base == expected else -min(read.qualities[offset], WORST_MISMATCH)


cdef inline Reading read_indel(
    const Placed* placed, ReferenceWindow window, const Difference* differences, const Change* change
) noexcept nogil:
    cdef Reading reading
    cdef const Read* read = &placed.read
    cdef int first = 0, stop, index, gain = change.added - change.removed
    cdef int64_t shift, other_shift
    cdef bint has_gap = False, has_gap_here = False
    while first < placed.count and differences[first].position + differences[first].span < change.start - LAID:
        first += 1
    stop = first
    while stop < placed.count and differences[stop].position <= change.end + LAID:
        stop += 1
    reading.shows = NOTHING
    for index in range(first, stop):
        if differences[index].base == GAP:
            has_gap = True
            has_gap_here |= differences[index].position <= change.end and (
                change.start <= differences[index].position + differences[index].span
            )
            if _spells(placed, window, differences, index, stop, change, &shift):
                reading.shows = THE_ALLELE
                break
    if reading.shows == NOTHING:
        shift, other_shift = _shift_near(placed, change.start - 1), _shift_near(placed, change.end)
        if _is_in_intron(placed, change):
            return reading
        if has_gap_here:
            reading.shows = ANOTHER
        elif first == stop and placed.start + CLUSTER <= change.start and change.end + CLUSTER <= placed.end:
            reading.shows = THE_REFERENCE  # nearly every read
        elif has_gap:  # which explains what else it has
            reading.shows = THE_REFERENCE * (placed.start < change.start and change.end < placed.end)
        else:
            reading.shows = _better_sequence(placed, window, change, &shift, other_shift)
    reading.offsets[0] = min(max(change.start - 1 + shift, 0), read.length - 1)
    reading.offsets[1] = min(max(change.end + shift + gain * (reading.shows == THE_ALLELE), 0), read.length - 1)
    # An indel has no quality of its own.
    reading.quality = (read.qualities[reading.offsets[0]] + read.qualities[reading.offsets[1]]) // 2
    return reading


cdef inline bint _spells(
    const Placed* placed, ReferenceWindow window, const Difference* differences, int first, int stop,
    const Change* change, int64_t* shift,
) noexcept nogil:
    """Whether the gaps from this one on add up to the change, and the bases there are its bases.

    Sets the shift from a position on its left to the offset in SEQ. Where the read has other
    differences beside a gap, another spelling of them may have a few more.
    """
    cdef int last, index, net = 0, gain = change.added - change.removed, allowed = change.added // 8
    for last in range(first, stop):
        net += differences[last].taken - differences[last].span
        if net == gain:
            break
    else:
        return False
    cdef int64_t start = min(differences[first].position, change.position), position
    cdef int64_t end = max(differences[last].position + differences[last].span, change.position + change.removed)
    for index in range(placed.count):
        if index != first and start - CLUSTER // 2 <= differences[index].position < end + CLUSTER // 2:
            allowed += 3
    shift[0] = differences[first].offset - differences[first].position
    for position in range(start, end + gain):
        if not placed.low <= position + shift[0] < placed.high:
            return False
        if _base_fit(&placed.read, position + shift[0], _changed_base(change, window, position)) == -WORST_MISMATCH:
            allowed -= 1
    return allowed >= 0 and (
        differences[first].position - CLUSTER <= change.end
        and change.start <= differences[last].position + differences[last].span + CLUSTER
    )


cdef inline int _changed_base(const Change* change, ReferenceWindow window, int64_t position) noexcept nogil:
    """Of the sequence with the allele, counted from its left flank."""
    if position < change.position:
        return code_at(window, position)
    if position < change.position + change.added:
        return change.bases[position - change.position]
    return code_at(window, position - change.added + change.removed)


cdef inline int64_t _shift_near(const Placed* placed, int64_t position) noexcept nogil:
    """From a position to its offset in SEQ, in the last aligned run that starts by there, or the first."""
    cdef Run run
    cdef bint more = first_run(&placed.read, &run)
    cdef int64_t shift = run.offset - run.position
    while more and run.position <= position:
        shift = run.offset - run.position
        more = next_run(&placed.read, &run)
    return shift


cdef inline bint _is_in_intron(const Placed* placed, const Change* change) noexcept nogil:
    cdef int64_t position = placed.start, span
    cdef int index
    for index in range(placed.read.cigar_length):
        span = operation_length(&placed.read, index) * consumes_reference(operation(&placed.read, index))
        if operation(&placed.read, index) == INTRON and position <= change.end and change.start <= position + span:
            return True
        position += span
    return False


cdef inline int _better_sequence(
    const Placed* placed, ReferenceWindow window, const Change* change, int64_t* shift, int64_t right_shift
) noexcept nogil:
    """Lay the read straight on the sequences with and without the allele, held by either flank.

    This finds an allele in a clip, or in a read's end that the aligner gave mismatches instead.
    """
    cdef int gain = change.added - change.removed
    cdef int64_t low = max(placed.low, min(change.start + shift[0], change.end + right_shift - gain) - LAID)
    cdef int64_t high = min(placed.high, max(change.end + right_shift, change.start + shift[0] + gain) + LAID)
    if low >= high:
        return NOTHING
    cdef int64_t fork = min(max(change.position + shift[0], low), high)
    cdef Fit empty = Fit(0, -2 * CLIP_COST)
    cdef Fit flank = _along_reference(empty, &placed.read, window, low, fork, shift[0])
    cdef Fit straight = _along_reference(flank, &placed.read, window, fork, high, shift[0])
    cdef int without = max(straight.best, straight.open), hopeless = without - CLEAR_FIT
    cdef int by_left = _along_change(flank, &placed.read, window, change, fork, high, shift[0], hopeless)
    cdef int by_right = _along_change(empty, &placed.read, window, change, low, high, right_shift - gain, hopeless)
    if abs(max(by_left, by_right) - without) < CLEAR_FIT:
        return NOTHING
    if max(by_left, by_right) < without:
        return THE_REFERENCE
    if by_right > by_left:
        shift[0] = right_shift - gain
    return THE_ALLELE if _tells_length(placed, window, change, shift[0]) else NOTHING


cdef inline bint _tells_length(
    const Placed* placed, ReferenceWindow window, const Change* change, int64_t shift
) noexcept nogil:
    """In a repeat of several units, only a read that reaches both flanks tells how many there are."""
    cdef int unit = shortest_period(change, window), gain = change.added - change.removed, step
    cdef int64_t position
    for step in range(4 if unit and change.end - change.start >= 2 * unit else 0):
        position = change.start - 1 - step // 2 if step & 1 else change.end + gain + step // 2
        if not placed.low <= position + shift < placed.high or (
            _base_fit(&placed.read, position + shift, _changed_base(change, window, position)) < 0
        ):
            return False
    return True


cdef inline Fit _extended(Fit fit, int base_fit) noexcept nogil:
    return Fit(max(fit.open + base_fit, -CLIP_COST), max(fit.best, fit.open - CLIP_COST))


cdef inline Fit _along_reference(
    Fit fit, const Read* read, ReferenceWindow window, int64_t low, int64_t high, int64_t shift
) noexcept nogil:
    cdef int64_t offset
    for offset in range(low, high):
        fit = _extended(fit, _base_fit(read, offset, code_at(window, offset - shift)))
    return fit


cdef inline int _along_change(
    Fit fit, const Read* read, ReferenceWindow window, const Change* change, int64_t low, int64_t high,
    int64_t shift, int hopeless,
) noexcept nogil:
    """The best fit in the end. It gives up once that can't pass `hopeless`, as most reads soon show."""
    cdef int64_t offset
    for offset in range(low, high):
        if max(fit.best, fit.open + MATCH_FIT * (high - offset)) <= hopeless:
            return hopeless
        fit = _extended(fit, _base_fit(read, offset, _changed_base(change, window, offset - shift)))
    return max(fit.best, fit.open)
