"""The flow cell, lane and tile in an Illumina or MGI read name."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

cdef extern from *:
    int leading_zeros "__builtin_clz"(unsigned int) noexcept nogil

# A tile's key is lane << LANE_SHIFT | number. MGI has fields of view in place of tiles: their
# keys have the bit MGI_FIELD, and the number 1000 * column + row. `Tile.from_key` unpacks a key.
cdef enum:
    NO_TILE = 0
    LANE_SHIFT = 24
    MGI_FIELD = 1 << 23
    LONGEST_TILE = 6  # digits; NextSeq has five
    ELEMENT_DIGITS = 10  # its flow cells have numbers for names
    NAME_TAIL = 24  # bytes that hold ":lane:tile:x:y" on every instrument


cdef inline uint32_t tile_key(const uint8_t* name, Py_ssize_t width) noexcept nogil:
    """The key of the tile in the `width` bytes of a name, or NO_TILE."""
    cdef const uint8_t* start
    return _find_tile(name, width, &start)


cdef inline uint32_t tile_id(const uint8_t* name, Py_ssize_t width) noexcept nogil:
    """As the key, but it tells flow cells apart. It can't be unpacked; `Tile.id` equals it."""
    cdef const uint8_t* start
    cdef uint32_t key = _find_tile(name, width, &start)
    return key ^ flow_cell_hash(start, flow_cell_width(name, start)) if key else NO_TILE


cdef inline Py_ssize_t flow_cell_width(const uint8_t* name, const uint8_t* end) noexcept nogil:
    """The word that ends where the lane starts. A small number there counts reads or runs."""
    cdef Py_ssize_t width = 0
    cdef bint has_letter = False
    while end - width > name:
        if <uint8_t>((end[-1 - width] | 32) - 97) < 26:
            has_letter = True
        elif not _is_digit(end[-1 - width]):
            break
        width += 1
    return width if has_letter or width >= ELEMENT_DIGITS else 0


cdef inline uint32_t flow_cell_hash(const uint8_t* end, Py_ssize_t width) noexcept nogil:
    cdef uint64_t value = 0
    cdef Py_ssize_t at
    for at in range(-width, 0):
        value = 129 * value + end[at]
    return value * 0x9E3779B97F4A7C15ULL >> 32


cdef inline uint32_t _find_tile(const uint8_t* name, Py_ssize_t width, const uint8_t** start) noexcept nogil:
    """Sets `start` to the ":" or "L" before the lane."""
    cdef uint32_t key = _key_from_tail(name + width - NAME_TAIL, start) if width >= NAME_TAIL else NO_TILE
    return key or _illumina_key(name, width, start) or _mgi_key(name, width, start)


cdef inline bint _is_digit(uint8_t letter) noexcept nogil:
    return <uint8_t>(letter - 48) < 10


cdef inline uint32_t _number(const uint8_t* digits, Py_ssize_t width) noexcept nogil:
    cdef uint32_t value = 0
    cdef Py_ssize_t i
    for i in range(width):
        value = 10 * value + digits[i] - 48
    return value


cdef inline uint32_t _lane_and_tile(const uint8_t* lane, Py_ssize_t tile_width) noexcept nogil:
    """`lane` points at "L:TILE", which is known to hold digits."""
    if lane[0] == b"0" or tile_width > LONGEST_TILE:
        return NO_TILE
    return <uint32_t>(lane[0] - 48) << LANE_SHIFT | _number(lane + 2, tile_width)


cdef inline uint32_t _other_than_digits(const uint8_t* text) noexcept nogil:
    """A bit for each of eight bytes."""
    cdef uint64_t word, ones = 0x0101010101010101ULL
    memcpy(&word, text, 8)
    word ^= 48 * ones
    word = (word | (word & 127 * ones) + 118 * ones) >> 7 & ones
    return word * 0x0102040810204080ULL >> 56


cdef inline uint32_t _key_from_tail(const uint8_t* tail, const uint8_t** start) noexcept nogil:
    """Most names end in ":lane:tile:x:y". The widths of x and y vary, so no branch reads them."""
    cdef uint32_t others = (
        _other_than_digits(tail)
        | _other_than_digits(tail + 8) << 8
        | _other_than_digits(tail + 16) << 16
    )
    cdef int[4] colons
    cdef int i, after = NAME_TAIL
    for i in range(4):
        if not others:
            return NO_TILE
        colons[i] = 31 - leading_zeros(others)
        if tail[colons[i]] != b":" or colons[i] + 1 == after:
            return NO_TILE
        after = colons[i]
        others ^= 1U << after
    if colons[2] - colons[3] != 2:
        return NO_TILE
    start[0] = tail + colons[3]
    return _lane_and_tile(tail + colons[3] + 1, colons[1] - colons[2] - 1)


cdef inline Py_ssize_t _after_field(
    const uint8_t* name, Py_ssize_t at, Py_ssize_t width, bint may_be_negative
) noexcept nogil:
    """Where the ":123" that starts at `at` ends, or 0 if there is none."""
    if at == 0 or at + 1 >= width or name[at] != b":":
        return 0
    at += 1 + (may_be_negative and name[at + 1] == b"-")
    cdef Py_ssize_t first = at
    while at < width and _is_digit(name[at]):
        at += 1
    return at if at > first else 0


cdef inline uint32_t _illumina_key(const uint8_t* name, Py_ssize_t width, const uint8_t** start) noexcept nogil:
    """The last ":lane:tile:x:y", whatever stands before it (a prefix) or after it (a UMI)."""
    cdef Py_ssize_t at, tile_end
    cdef uint32_t key
    for at in range(width - 8, -1, -1):
        if name[at] == b":" and name[at + 2] == b":" and _is_digit(name[at + 1]):
            tile_end = _after_field(name, at + 2, width, False)
            # Early Genome Analyzers wrote negative coordinates.
            if _after_field(name, _after_field(name, tile_end, width, True), width, True):
                key = _lane_and_tile(name + at + 1, tile_end - at - 3)
                if key:
                    start[0] = name + at
                    return key
    return NO_TILE


cdef inline bint _three_digits(const uint8_t* text) noexcept nogil:
    return _is_digit(text[0]) and _is_digit(text[1]) and _is_digit(text[2])


cdef inline uint32_t _mgi_key(const uint8_t* name, Py_ssize_t width, const uint8_t** start) noexcept nogil:
    """From the "L1C001R001" that follows the flow cell's name."""
    cdef const uint8_t* text
    cdef Py_ssize_t at
    for at in range(width - 9):
        text = name + at
        if (
            text[0] == b"L" and text[2] == b"C" and text[6] == b"R"
            and _is_digit(text[1]) and text[1] != b"0"
            and _three_digits(text + 3) and _three_digits(text + 7)
        ):
            start[0] = text
            return (
                <uint32_t>(text[1] - 48) << LANE_SHIFT
                | MGI_FIELD
                | 1000 * _number(text + 3, 3) + _number(text + 7, 3)
            )
    return NO_TILE
