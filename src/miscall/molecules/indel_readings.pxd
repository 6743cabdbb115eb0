"""What one read says of an indel: by its gaps, or by how well it fits the sequence with it."""

from libc.stdint cimport int64_t
from libc.stdlib cimport abs

from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport *
from miscall.molecules.placed cimport GAP, Difference, Placed, code_at
from miscall.molecules.readings cimport *
from miscall.molecules.rows cimport OVERHANG

cdef struct Fit:  # of some bases, of which those at either end may be clipped
    int open  # with the last one aligned
    int best  # with at least that one clipped


cdef inline Reading read_indel(
    const Placed* placed, ReferenceWindow window, const Difference* differences, const Change* change
) noexcept nogil:
    cdef Reading reading
    cdef const Read* read = &placed.read
    cdef int first = 0, stop, index, gain = change.added - change.removed
    cdef int64_t shift, other_shift
    cdef bint has_gap = False, has_gap_here = False
    cdef const Difference* rival = NULL
    while first < placed.count and differences[first].position + differences[first].span < change.start - LAID:
        first += 1
    stop = first
    while stop < placed.count and differences[stop].position <= change.end + LAID:
        stop += 1
    reading.shows, reading.is_laid, reading.departs[0], reading.departs[1] = NOTHING, False, NOWHERE, NOWHERE
    for index in range(first, stop):
        if differences[index].base == GAP:
            has_gap = True
            has_gap_here |= is_within(&differences[index], change, 0)
            if is_within(&differences[index], change, CLUSTER):
                rival = &differences[index]
            if _spells(placed, window, differences, index, stop, change, &shift):
                reading.shows = THE_ALLELE
                break
    if reading.shows == NOTHING:
        shift, other_shift = _shift_near(placed, change.start - 1), _shift_near(placed, change.end)
        if _is_in_intron(placed, change):
            return reading
        if stop - first > 1 and _spells_with_partner(placed, window, differences + first, stop - first, change, &shift):
            reading.shows = THE_ALLELE
        elif has_gap_here:
            reading.shows = ANOTHER
        elif first == stop and placed.start + CLUSTER <= change.start and change.end + CLUSTER <= placed.end:
            reading.shows = THE_REFERENCE  # nearly every read
        elif has_gap:  # which explains what else it has
            reading.shows = THE_REFERENCE * (placed.start < change.start and change.end < placed.end)
        else:
            reading.shows = _better_sequence(placed, window, change, &shift, other_shift)
            reading.is_laid = True
    if reading.shows == THE_ALLELE and change.added and not is_duplication(change):
        reading.departs[0] = _departure(placed, window, change, shift, change.position, change.added, 1)
        reading.departs[1] = _departure(placed, window, change, shift, change.position + change.added - 1, change.added, -1)
    elif reading.shows != THE_ALLELE and rival:
        _note_rival(&reading, placed, window, change, rival)
    if reading.shows == NOTHING and is_duplication(change) and (
        placed.start + CLUSTER // 2 <= change.start <= placed.end - CLUSTER // 2
    ):
        reading.shows = FIRST_COPY
    reading.shift = shift
    reading.offsets[0] = min(max(change.start - 1 + shift, 0), read.length - 1)
    reading.offsets[1] = min(max(change.end + shift + gain * (reading.shows == THE_ALLELE), 0), read.length - 1)
    # An indel has no quality of its own.
    reading.quality = (read.qualities[reading.offsets[0]] + read.qualities[reading.offsets[1]]) // 2
    return reading


cdef inline bint is_duplication(const Change* change) noexcept nogil:
    """Whether it is a long one of a stretch that is no repeat."""
    return not (change.removed or change.is_in_repeat) and change.end - change.start >= min(change.added, OVERHANG) > CLUSTER


cdef inline bint is_within(const Difference* difference, const Change* change, int bases) noexcept nogil:
    return difference.position - bases <= change.end and change.start <= difference.position + difference.span + bases


cdef inline void _note_rival(
    Reading* reading, const Placed* placed, ReferenceWindow window, const Change* change, const Difference* gap
) noexcept nogil:
    """Where a read with another gap departs from the allele."""
    cdef int64_t shift = gap.offset - gap.position, gain = change.added - change.removed
    cdef int64_t last = max(gap.position + gap.span, change.position + change.removed) + gain - 1
    reading.departs[0] = _departure(placed, window, change, shift, min(gap.position, change.position), OVERHANG, 1)
    reading.departs[1] = _departure(placed, window, change, shift + gap.taken - gap.span - gain, last, OVERHANG, -1)


cdef inline int _departure(
    const Placed* placed, ReferenceWindow window, const Change* change, int64_t shift, int64_t start, int most, int step
) noexcept nogil:
    cdef int64_t position = start + step * _agreeing(placed, window, change, shift, start, most, step)
    if position == start + step * most or not placed.low <= position + shift < placed.high:
        return NOWHERE
    return position - change.position


cdef inline int _agreeing(
    const Placed* placed, ReferenceWindow window, const Change* change, int64_t shift, int64_t position, int most, int step
) noexcept nogil:
    """For how many bases the read goes on as the sequence with the allele does, poor ones forgiven."""
    cdef int count = 0
    while count < most and placed.low <= position + shift < placed.high and (
        fit_at(placed, window, change, position, shift) > -WORST_MISMATCH
    ):
        count, position = count + 1, position + step
    return count


cdef inline int fit_at(
    const Placed* placed, ReferenceWindow window, const Change* change, int64_t position, int64_t shift
) noexcept nogil:
    return base_fit(&placed.read, position + shift, _changed_base(change, window, position))


cdef inline bint _spells_with_partner(
    const Placed* placed, ReferenceWindow window, const Difference* differences, int count, const Change* change,
    int64_t* shift,
) noexcept nogil:
    """Whether the change and one more gap spell the read exactly, and clearly better than its mismatches do."""
    cdef int index, lead = 0, inserted = 0, gain = change.added - change.removed
    cdef const Difference* first = NULL
    cdef const Difference* last = NULL
    for index in range(count):
        if is_within(&differences[index], change, 2 * CLUSTER):
            last = &differences[index]
            first = first if first else last
            inserted += last.taken * (last.base == GAP)
            lead += (MATCH_FIT + WORST_MISMATCH) * (last.base != GAP and last.quality >= WORST_MISMATCH)
    if lead < 2 * CLEAR_FIT:  # two mismatches may be a variant and a misreading
        return False
    cdef int64_t left = first.offset - first.position, right = last.offset + last.taken - last.position - last.span - gain
    cdef int64_t start = min(first.position, change.position)
    cdef int64_t end = max(last.position + last.span, change.position + change.removed) + gain
    cdef int64_t taken = max(right - left, 0), size = end + right - start - left
    if left == right or lead - MATCH_FIT * max(taken - inserted, 0) < CLEAR_FIT or not (
        placed.first + CLUSTER // 2 <= start + left and end + right + CLUSTER // 2 <= placed.last + 1
    ):
        return False
    # In SEQ, the partner can start from `earliest` to `latest`. A base must part it from the change.
    cdef int64_t latest = start + left + _agreeing(placed, window, change, left, start, size + 1, 1)
    cdef int64_t earliest = end + right - _agreeing(placed, window, change, right, end - 1, size + 1, -1) - taken
    cdef bint follows = latest > change.position + change.added + left
    if earliest > latest or not (follows or earliest + taken < change.position + right):
        return False
    shift[0] = left if follows else right
    return True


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
            allowed += 6 if differences[index].base == GAP else 3 * (differences[index].quality > WORST_MISMATCH)
    shift[0] = differences[first].offset - differences[first].position
    for position in range(start, end + gain):
        if not placed.low <= position + shift[0] < placed.high:
            return False
        if fit_at(placed, window, change, position, shift[0]) == -WORST_MISMATCH:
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
    cdef int gain = change.added - change.removed, step
    cdef int64_t position
    for step in range(4 * change.is_in_repeat):
        position = change.start - 1 - step // 2 if step & 1 else change.end + gain + step // 2
        if not placed.low <= position + shift < placed.high or fit_at(placed, window, change, position, shift) < 0:
            return False
    return True


cdef inline Fit _extended(Fit fit, int added) noexcept nogil:
    return Fit(max(fit.open + added, -CLIP_COST), max(fit.best, fit.open - CLIP_COST))


cdef inline Fit _along_reference(
    Fit fit, const Read* read, ReferenceWindow window, int64_t low, int64_t high, int64_t shift
) noexcept nogil:
    cdef int64_t offset
    for offset in range(low, high):
        fit = _extended(fit, base_fit(read, offset, code_at(window, offset - shift)))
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
        fit = _extended(fit, base_fit(read, offset, _changed_base(change, window, offset - shift)))
    return max(fit.best, fit.open)
