"""The marks that slippage and hairpins leave. Positions must lie in what the window covers."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport BASE_N, Read, base_at

cdef enum:
    LONGEST_UNIT = 6  # longer units hardly slip
    REPEAT_REACH = 100  # to either side; no short read spans more
    HAIRPIN_REACH = 120  # the stem's other arm lies within the same fragment end
    HAIRPIN_STEM = 12  # chance gives a match this long at one site in 5,000
    JUNCTION_REACH = 10  # mismatches so near a folded end are the aligner's reading of the junction
    LOOSE_END = 3  # a read's last bases are often wrong

cdef struct Repeat:  # of the reference; `start == end` for an insertion that repeats nothing
    int32_t unit
    int64_t start, end


cdef inline Repeat repeat_at(
    ReferenceWindow window, int64_t position, int length, bint is_insertion, uint32_t inserted
) noexcept nogil:
    """The stretch within which an indel could slide, and the shortest period of its bases.

    An indel is given as in an Event. One without a short period is its own unit.
    """
    cdef const uint8_t* codes = window.codes + (position - window.start)
    cdef uint8_t[16] bases
    cdef int index, unit = 1, known = min(length, 16), left = 0, right = 0
    for index in range(known):
        bases[index] = inserted >> 2 * index & 3 if is_insertion else codes[index]
    while unit < known:
        index = unit
        while index < known and bases[index] == bases[index - unit]:
            index += 1
        if index == known and length % unit == 0:
            break
        unit += 1
    if unit > LONGEST_UNIT and length > known:
        return Repeat(length, position, position + length * (not is_insertion))
    while right < REPEAT_REACH and codes[right] == bases[right % unit] != BASE_N:
        right += 1
    if right < length and not is_insertion:  # only its first bases repeat
        return Repeat(length, position, position + length)
    while left < REPEAT_REACH and codes[-1 - left] == bases[unit - 1 - left % unit] != BASE_N:
        left += 1
    return Repeat(unit, position - left, position + right)


cdef inline bint has_hairpin_mark(
    ReferenceWindow window, const Read* read, int32_t offset, int64_t position, int32_t first, int32_t last
) noexcept nogil:
    """Whether a read, from one of its ends through this base, is the other strand of the reference
    nearby, as where a fragment's end folded back and was filled in.

    `first` and `last` are the offsets of its aligned ends. A match well into a clip will do too,
    and so will a base just beside such a clip.
    """
    cdef const uint8_t* codes = window.codes + (position - window.start)
    cdef int wanted = 3 - base_at(read, offset), centre, before, after
    for centre in range(-HAIRPIN_REACH, HAIRPIN_REACH + 1):
        if codes[centre] != wanted:
            continue
        before = _matching(read, offset, -1, codes + centre, -1)
        after = _matching(read, offset, 1, codes + centre, -1)
        if before + after + 1 >= HAIRPIN_STEM and (
            offset - before <= max(LOOSE_END, first - HAIRPIN_STEM)
            or offset + after >= min(read.length - 1 - LOOSE_END, last + HAIRPIN_STEM)
        ) and not _is_on_this_strand(read, offset, before, after, codes):
            return True
    if first >= HAIRPIN_STEM and offset - first < JUNCTION_REACH:
        return _is_other_strand(read, first - min(first, HAIRPIN_STEM + LOOSE_END), codes)
    if read.length - 1 - last >= HAIRPIN_STEM and last - offset < JUNCTION_REACH:
        return _is_other_strand(read, min(last + 1 + LOOSE_END, read.length - HAIRPIN_STEM), codes)
    return False


cdef inline bint _is_other_strand(const Read* read, int32_t offset, const uint8_t* codes) noexcept nogil:
    """Whether a stem's length of bases from `offset` on is."""
    cdef int centre, wanted = 3 - base_at(read, offset)
    for centre in range(-HAIRPIN_REACH, HAIRPIN_REACH + 1):
        if codes[centre] == wanted and _matching(read, offset, 1, codes + centre, -1) >= HAIRPIN_STEM - 1:
            return not _is_on_this_strand(read, offset, 0, HAIRPIN_STEM - 1, codes)
    return False


cdef inline int _matching(
    const Read* read, int32_t offset, int step, const uint8_t* codes, int strand
) noexcept nogil:
    """How many bases after `offset`, in the direction of `step`, match one strand from `codes` on."""
    cdef int count = 0, at = step, expected
    while count < HAIRPIN_REACH and 0 <= offset + at < read.length:
        expected = codes[at] if strand > 0 else 3 - codes[-at]
        if base_at(read, offset + at) != expected:
            break
        count += 1
        at += step
    return count


cdef inline bint _is_on_this_strand(
    const Read* read, int32_t offset, int before, int after, const uint8_t* codes
) noexcept nogil:
    """Repeats such as ATAT are their own other strand."""
    cdef int centre
    for centre in range(-HAIRPIN_REACH, HAIRPIN_REACH + 1):
        if (
            codes[centre] == base_at(read, offset)
            and _matching(read, offset, -1, codes + centre, 1) >= before
            and _matching(read, offset, 1, codes + centre, 1) >= after
        ):
            return True
    return False
