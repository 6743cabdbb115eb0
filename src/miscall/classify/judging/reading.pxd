"""What one read says about an allele, and about the molecule that it came from."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport strlen

from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport *
from miscall.classify.judging._tallies cimport Query
from miscall.pileup.marks cimport Repeat, repeat_at
from miscall.pileup.old_qualities cimport DISCARDED, MISFIT, put_back, restore_old_qualities

cdef enum:  # what a read shows at an indel; added to the reference's base, these make a call's
    SAME_LENGTH, THE_INDEL, OTHER_LENGTH, SILENT

cdef enum:
    # An aligner opens a gap only if enough matching bases follow: about so many, and twice its size.
    GAP_ANCHOR = 6
    LONGEST_ANCHOR = 40
    LONG_BREAK = 10  # a clip or gap of this size
    BREAK_REACH = 20  # and this near bends which reads align over a site
    GAP_SLACK = 2  # beside another variant, aligners place one gap a little differently

cdef struct Indel:
    Repeat repeat  # a read must reach beyond it on both sides
    int32_t length, slack
    uint32_t bases
    bint is_plain


cdef inline Indel indel_of(ReferenceWindow window, const Query* query) noexcept nogil:
    cdef int64_t position = <int32_t>query.key + 1
    cdef Indel indel
    indel.length, indel.bases, indel.is_plain = query.length, query.bases, not query.slack
    indel.repeat = repeat_at(window, position, abs(query.length), query.length > 0, query.bases)
    indel.slack = query.slack
    if abs(query.length) > 16:  # `repeat_at` can't tell how far these slide
        indel.slack += abs(query.length)
    elif abs(query.length) > 1 or indel.repeat.end - indel.repeat.start > 2:
        indel.slack += GAP_SLACK
    return indel


cdef inline int read_indel(const Read* read, const Indel* indel, int32_t* flanks) noexcept nogil:
    """Also sets the offsets in SEQ of the two bases around the repeat, unless it is SILENT."""
    cdef int64_t start = indel.repeat.start, end = indel.repeat.end, position = read.position
    cdef int32_t offset = 0, gained = 0, index, kind, length, span
    cdef bint has_it = False, has_other_bases = False
    flanks[0] = flanks[1] = -1
    for index in range(read.cigar_length):
        kind, length = operation(read, index), operation_length(read, index)
        span = length * consumes_reference(kind)
        if span and position < start <= position + span:
            flanks[0] = offset + (start - 1 - position) * is_aligned(kind)
        if position <= end < position + span:
            flanks[1] = offset + (end - position) * is_aligned(kind)
        if INSERTION <= kind <= INTRON and start - indel.slack <= position + span and position <= end + indel.slack:
            if kind == INTRON and start <= position + span and position <= end:
                return SILENT
            if kind == INSERTION and length == indel.length and indel.is_plain:
                has_other_bases = not has_bases(read, offset, length, indel.bases)
            if kind != INTRON:
                gained += length - 2 * span
                has_it |= length - 2 * span == indel.length
        offset += length * consumes_read(kind)
        position += span
    if min(flanks[0], flanks[1]) < 0 or max(flanks[0], flanks[1]) >= read.length:
        return SILENT
    if (has_it or gained == indel.length) and not has_other_bases:
        return THE_INDEL
    if min(start - read.position, position - end) < min(GAP_ANCHOR + 2 * abs(indel.length), LONGEST_ANCHOR):
        return SILENT
    return OTHER_LENGTH if gained else SAME_LENGTH


cdef inline bint has_bases(const Read* read, int32_t offset, int length, uint32_t bases) noexcept nogil:
    """In any order, since an insertion turns as it slides. One base in four may be misread."""
    cdef int[4] surplus = [0, 0, 0, 0]
    cdef int index
    for index in range(length if length <= 16 else 0):
        surplus[base_at(read, offset + index) & 3] += 1
        surplus[bases >> 2 * index & 3] -= 1
    return abs(surplus[0]) + abs(surplus[1]) + abs(surplus[2]) + abs(surplus[3]) <= 2 * (length // 4)


cdef inline bint is_beside_break(const Read* read, int64_t site) noexcept nogil:
    cdef int64_t position = read.position, end
    cdef int index
    for index in range(read.cigar_length):
        end = position + operation_length(read, index) * consumes_reference(operation(read, index))
        if operation(read, index) in (INSERTION, DELETION, SOFT_CLIP, HARD_CLIP) and (
            operation_length(read, index) >= LONG_BREAK and position - BREAK_REACH <= site <= end + BREAK_REACH
        ):
            return True
        position = end
    return False


cdef inline int base_at_position(const Read* read, int64_t position) noexcept nogil:
    cdef Run run
    cdef bint more = first_run(read, &run)
    while more and run.position + run.length <= position:
        more = next_run(read, &run)
    return base_at(read, run.offset + position - run.position) if more and run.position <= position else BASE_N


cdef inline int64_t first_cycle_position(const Read* read) noexcept nogil:
    """Where the read's first base would lie if nothing were clipped."""
    cdef int32_t first, last
    aligned_ends(read, &first, &last)
    if read.flag & REVERSE:
        return reference_end(read) - 1 + (read.length - 1 - last) + clipped_cycles(read)
    return read.position - first - clipped_cycles(read)


cdef inline int64_t fragment_length(const Read* read) noexcept nogil:
    """As TLEN states it; without a mate, the read's own length."""
    cdef int64_t stated = load_int32(read.record + 32)
    if read.flag & (PAIRED | MATE_UNMAPPED) != PAIRED:
        return read.length + clipped_cycles(read)
    return max(stated, -stated) if stated else <int64_t>1 << 31


cdef inline uint64_t fragment_hash(const Read* read) noexcept nogil:
    """Equal for the reads of one direction whose fragments have the same two ends."""
    cdef uint64_t value = 2 * first_cycle_position(read) + (read.flag & REVERSE != 0)
    value = (value << 32 ^ <uint32_t>load_int32(read.record + 32)) * 0x9E3779B97F4A7C15ULL
    return value ^ value >> 32


cdef inline bint restore_qualities(Read* read) noexcept nogil:
    """Undo BAQ and any recalibration, which depend on the called base. False if ours can't be."""
    cdef uint8_t* tag = quality_tag(read, b"ZQ")
    cdef Py_ssize_t index
    for index in range(read.length if tag and read.qualities[0] != NO_QUALITY else 0):
        read.qualities[index] = min(max(read.qualities[index] + tag[3 + index] - 64, 0), 93)
    cdef int past = restore_old_qualities(read)
    tag = quality_tag(read, b"OQ")
    if tag:
        put_back(read, tag)
    return tag != NULL or (past != DISCARDED and past != MISFIT)


cdef inline uint8_t* quality_tag(const Read* read, const char* name) noexcept nogil:
    cdef uint8_t* tag = find_tag(read, name)
    return tag if tag and tag[2] == b"Z" and strlen(<const char*>tag + 3) == <size_t>read.length else NULL
