"""A held read, with what is worked out once for all the alleles under it."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport strlen

from miscall.alignments._buffer cimport Buffer, extend
from miscall.alignments._window cimport ReferenceWindow, next_difference
from miscall.alignments.record cimport *
from miscall.molecules.rows cimport *
from miscall.pileup.hashing cimport mix
from miscall.pileup.old_qualities cimport DISCARDED, MISFIT, find_old_qualities, put_back

cdef enum:
    NEIGHBOURHOOD = 600  # bases to either side of a site in which differences are listed
    GAP = 5  # in place of a difference's base
    LONG_CLIP = 5
    SHORTEST_NAMED_UMI = 4  # fewer letters may be a label, as in read_A
    BIN = 14  # its offset in a record, which has no other use for it
    RESTORED = 0xFFFE  # these two are written there; no BAI has such bins
    QUALITIES_LOST = 0xFFFF

cdef struct Difference:  # from the reference
    int32_t position, offset  # where it starts there, and in SEQ
    int32_t span, taken  # its length in each
    uint8_t base, quality

cdef struct Placed:
    Read read
    int32_t start, end  # of the alignment
    int32_t first, last  # the offsets in SEQ of its aligned ends
    int32_t low, high  # and of what can be read: clips too, unless they are trimmed primers
    int32_t differences, count  # where they are in the walker's list; `count` is -1 until then
    int64_t[2] ends  # positions of its molecule's first and last base
    int64_t[2] insert  # between its listed primers
    uint64_t molecule  # equal for all its readings
    uint64_t name  # equal for mates
    uint64_t copies  # equal for the molecules of one original strand that have the same ends
    uint64_t tag  # its UMI, three bits a letter
    int marks
    bint is_ready, is_used, has_tag, has_lost_qualities


cdef inline int code_at(ReferenceWindow window, int64_t position) noexcept nogil:
    return window.codes[position - window.start] if window.start <= position < window.end else BASE_N


cdef inline void prepare(Placed* placed, ReferenceWindow window, uint64_t name_hash) noexcept nogil:
    cdef Read* read = &placed.read
    aligned_ends(read, &placed.first, &placed.last)
    placed.low, placed.high, placed.marks = placed.first, placed.last + 1, 0
    placed.differences, placed.count = 0, -1
    # An aligner clips at a difference. A program that trims primers clips whatever is there.
    if placed.first and base_at(read, placed.first - 1) != code_at(window, placed.start - 1):
        placed.low = 0
    if placed.high < read.length and base_at(read, placed.high) != code_at(window, placed.end):
        placed.high = read.length
    if max(placed.first - placed.low, placed.high - 1 - placed.last) >= LONG_CLIP:
        placed.marks |= CLIPPED
    _find_ends(placed)
    _name_molecule(placed, name_hash)
    placed.copies = mix(mix(placed.ends[0]) ^ placed.ends[1] << 1 ^ strand_of(placed))
    placed.has_lost_qualities = load_uint16(read.record + BIN) == QUALITIES_LOST
    placed.is_ready = True


cdef inline int strand_of(const Placed* placed) noexcept nogil:
    return (placed.read.flag & REVERSE != 0) ^ (placed.read.flag & READ2 != 0)


cdef inline int64_t first_cycle_position(const Placed* placed) noexcept nogil:
    """Where the read's first base would lie if nothing were clipped."""
    cdef const Read* read = &placed.read
    if read.flag & REVERSE:
        return placed.end - 1 + (read.length - 1 - placed.last) + clipped_cycles(read)
    return placed.start - placed.first - clipped_cycles(read)


cdef inline void _find_ends(Placed* placed) noexcept nogil:
    """A read without a mate is taken for its whole molecule."""
    cdef const Read* read = &placed.read
    cdef int own = read.flag & REVERSE != 0, way = 1 - 2 * own
    cdef int64_t length = way * <int64_t>load_int32(read.record + 32)
    placed.ends[own] = first_cycle_position(placed)
    if not read.flag & PAIRED:
        placed.ends[1 - own] = placed.start - placed.first if own else placed.end - 2 + read.length - placed.last
    elif length > 0:
        placed.ends[1 - own] = placed.end - length if own else placed.start + length - 1
    else:
        placed.ends[1 - own] = placed.ends[own] + way * 2 * FAR
    if read.flag & PAIRED and (
        read.flag & MATE_UNMAPPED or load_int32(read.record + 24) not in (read.contig, -1) or length < 0
    ):
        placed.marks |= STRAY_MATE


cdef inline void _name_molecule(Placed* placed, uint64_t name_hash) noexcept nogil:
    """By its family's number, or else by its UMI and its ends, or else by its name."""
    cdef const Read* read = &placed.read
    cdef uint8_t* family = find_tag(read, b"MI")
    cdef int64_t start = placed.start, length = load_int32(read.record + 32)
    cdef Py_ssize_t index
    placed.name = mix(name_hash + (0 if read.flag & PAIRED else placed.start + 1))
    placed.tag = 0 if family else _packed_umi(read)
    placed.has_tag = family != NULL or placed.tag != 0
    if family:
        placed.molecule = 1
        for index in range(3, after_tag(family, read.record + read.size) - family):
            placed.molecule = mix(placed.molecule << 8 ^ placed.molecule >> 56 ^ family[index])
    elif placed.tag:
        if length:  # so that mates agree
            start = min(start, load_int32(read.record + 28))
        else:
            start = first_cycle_position(placed)
        placed.molecule = mix(mix(placed.tag) ^ start << 24 ^ max(length, -length))
    else:
        placed.molecule = placed.name


cdef inline uint64_t _packed_umi(const Read* read) noexcept nogil:
    """From RX, or from the end of the name, after ":" or "_". 0 if there is none, or only Ns."""
    cdef const uint8_t* letter = find_tag(read, b"RX")
    cdef uint64_t packed = 0
    cdef int called = 0, least = 1, at = strlen(<const char*>read.name)
    if letter and letter[2] == b"Z":
        letter += 3
    else:
        letter, least = read.name + at, SHORTEST_NAMED_UMI
        while at and read.name[at] != b":" and read.name[at - 1] in b"ACGTN+-r_:":
            at -= 1
            if read.name[at] in b"_:":
                letter = read.name + at + 1
    while letter[0]:
        if letter[0] in b"ACGTN":
            packed = (packed << 3 | packed >> 61) ^ (letter[0] >> 1 & 7)
            called += letter[0] != b"N"
        elif letter[0] not in b"+-r_":
            return 0
        letter += 1
    return packed | 1ULL << 63 if called >= least else 0


cdef inline bint has_rival(const Read* read) noexcept nogil:
    """Whether the second best alignment scores within a quarter of the read's length of the best."""
    cdef const uint8_t* best = find_tag(read, b"AS")
    cdef const uint8_t* second = find_tag(read, b"XS")
    if not second or second[2] == b"A":  # spliced aligners give the strand there
        best, second = find_tag(read, b"s1"), find_tag(read, b"s2")
    return find_tag(read, b"XA") != NULL or (
        best != NULL and second != NULL and _number(second) != 0
        and _number(best) - _number(second) < read.length // 4
    )


cdef inline int _number(const uint8_t* tag) noexcept nogil:
    cdef int size = value_size(tag[2])
    if size == 1:
        return <signed char>tag[3] if tag[2] == b"c" else tag[3]
    return <short>load_uint16(tag + 3) if size == 2 else load_int32(tag + 3) if size == 4 else 0


cdef inline int list_differences(
    Placed* placed, ReferenceWindow window, int64_t site, Buffer* listed
) except -1 nogil:
    """Those of a short alignment are listed once. Of a spliced one, only those near the site are."""
    cdef bint is_short = placed.end - placed.start <= NEIGHBOURHOOD
    if placed.count >= 0 and is_short:
        return 0
    cdef const Read* read = &placed.read
    cdef int64_t low = placed.start if is_short else site - NEIGHBOURHOOD
    cdef int64_t high = placed.end if is_short else min(site + NEIGHBOURHOOD, placed.end)
    cdef int64_t position = read.position, at, stop, shift
    cdef int32_t offset = 0, index, kind, span, taken
    placed.differences = listed.size // sizeof(Difference)
    for index in range(read.cigar_length):
        kind = operation(read, index)
        span = operation_length(read, index) * consumes_reference(kind)
        taken = operation_length(read, index) * consumes_read(kind)
        if is_aligned(kind):
            at, stop, shift = max(position, low), min(position + span, high), offset - position
            window.compared += max(stop - at, 0)
            at = next_difference(window, read, at, stop, shift)
            while at < stop:
                if base_at(read, at + shift) != BASE_N:
                    (<Difference*>extend(listed, sizeof(Difference)))[0] = Difference(
                        at, at + shift, 1, 1, base_at(read, at + shift), read.qualities[at + shift]
                    )
                at = next_difference(window, read, at + 1, stop, shift)
        elif kind in (INSERTION, DELETION) and span + taken and low <= position <= high:
            (<Difference*>extend(listed, sizeof(Difference)))[0] = Difference(
                position, offset, span, taken, GAP, read.qualities[min(offset, read.length - 1)]
            )
        position, offset = position + span, offset + taken
    placed.count = listed.size // sizeof(Difference) - placed.differences
    return 0


cdef inline void restore_qualities(Read* read) noexcept nogil:
    """Undo BAQ and any recalibration, since their qualities depend on the called base."""
    if load_uint16(read.record + BIN) >= RESTORED:
        return
    cdef int by, misfit = 0, past = find_old_qualities(read).past
    cdef uint8_t* lowered = _quality_tag(read, b"ZQ")
    cdef uint8_t* original = _quality_tag(read, b"OQ")
    cdef Py_ssize_t index
    # The old qualities lack what BAQ took only if it came first. Then they are near the present ones.
    for index in range(read.length if lowered and original else 0):
        by = original[3 + index] - 33 - read.qualities[index]
        misfit += abs(by) - abs(by - (lowered[3 + index] - 64))
    if original:
        put_back(read, original)
    for index in range(read.length if lowered and misfit <= 0 and read.qualities[0] != NO_QUALITY else 0):
        read.qualities[index] = min(max(read.qualities[index] + lowered[3 + index] - 64, 0), 93)
    read.record[BIN] = (RESTORED if original or (past != DISCARDED and past != MISFIT) else QUALITIES_LOST) & 255
    read.record[BIN + 1] = 255


cdef inline bint is_guessed(const Read* read) noexcept nogil:
    """Qualities of 0 and 1 say that a base call is no better than chance."""
    cdef int index = 0
    while index < read.length and read.qualities[index] < 2:
        index += 1
    return index == read.length


cdef inline uint8_t* _quality_tag(const Read* read, const char* name) noexcept nogil:
    cdef uint8_t* tag = find_tag(read, name)
    return tag if tag and tag[2] == b"Z" and strlen(<const char*>tag + 3) == <size_t>read.length else NULL
