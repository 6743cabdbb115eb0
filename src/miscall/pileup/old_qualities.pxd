"""A record's qualities from before qual-recalibrate changed them.

Each changed record has a mark such as `ym:Z:miscall:OQ+`, which names the tag that keeps them, or
`ym:Z:miscall:none`. It is known by its value, since other programs may use any lower-case tag.

Some programs turn a read round but not the tag (`samtools reset`), and others turn both (Picard).
So the mark's sign says which way the old qualities run, in the order of the cycles.
"""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memmove, strlen, strncmp

from miscall.alignments.record cimport REVERSE, Read, after_tag, find_tag

cdef enum:
    MARK_PREFIX = 11  # bytes before the name that a mark holds
    TAG_OVERHEAD = 4  # a text tag's name, type and closing NUL

cdef enum Past:
    UNTOUCHED  # by us
    KEPT
    DISCARDED  # by --discard-old-qualities, or by a later program that dropped the tag
    MISFIT  # the tag doesn't hold one quality for each base, as after trimming

cdef struct OldQualities:
    Past past
    uint8_t* mark  # whole tags, or NULL
    uint8_t* tag


cdef inline bint has_qualities(const Read* read) noexcept nogil:
    """Not for "*", nor for values that no tag could keep as text."""
    cdef const uint8_t* qualities = read.qualities
    cdef uint8_t highest = 0
    cdef Py_ssize_t i
    for i in range(read.length):
        highest = max(highest, qualities[i])
    return read.length > 0 and highest <= 93


cdef inline OldQualities find_old_qualities(Read* read) noexcept nogil:
    """A tag that runs against its read is turned round."""
    cdef OldQualities old
    old.mark, old.tag, old.past = _find_mark(read), NULL, UNTOUCHED
    if not old.mark:
        return old
    cdef const char* value = <const char*>old.mark + MARK_PREFIX
    if strlen(value) < 4:
        old.tag = find_tag(read, value)
    old.past = DISCARDED if not old.tag else KEPT if _fits(read, old.tag) else MISFIT
    if old.past == KEPT and value[2] and value[2] != _direction(read, old.tag):
        _turn_round(old.tag + 3, read.length)
    return old


cdef inline void put_back(Read* read, const uint8_t* tag) noexcept nogil:
    """The tag must be one whose qualities are KEPT."""
    cdef uint8_t* qualities = read.qualities
    cdef Py_ssize_t i
    for i in range(read.length):
        qualities[i] = tag[3 + i] - 33


cdef inline bint append_mark(Read* read, const uint8_t* tag) noexcept nogil:
    """For this tag of old qualities, or NULL for none. False if no name is free."""
    cdef char[2] name
    cdef char[13] value
    memcpy(value, b"miscall:none", 13)
    if tag:
        value[8], value[9], value[11] = tag[0], tag[1], 0
        value[10] = _direction(read, tag) if _fits(read, tag) else 0
    if not find_free_name(read, b"m", name):
        return False
    append_tag(read, name, <uint8_t*>value, strlen(value), 0)
    return True


cdef inline bint find_free_name(const Read* read, char letter, char* name) noexcept nogil:
    name[0], name[1] = b"y", letter
    while name[1] <= b"z" and find_tag(read, name):
        name[1] += 1
    return name[1] <= b"z"


cdef inline void append_tag(
    Read* read, const char* name, const uint8_t* text, Py_ssize_t length, uint8_t offset
) noexcept nogil:
    cdef uint8_t* tag = read.record + read.size
    cdef Py_ssize_t i
    tag[0], tag[1], tag[2] = name[0], name[1], b"Z"
    for i in range(length):
        tag[3 + i] = text[i] + offset
    tag[3 + length] = 0
    _resize(read, read.size + length + TAG_OVERHEAD)


cdef inline void remove_tag(Read* read, uint8_t* tag) noexcept nogil:
    cdef Py_ssize_t size = strlen(<char*>tag + 3) + TAG_OVERHEAD
    memmove(tag, tag + size, read.record + read.size - tag - size)
    _resize(read, read.size - size)


cdef inline void _resize(Read* read, Py_ssize_t size) noexcept nogil:
    cdef int32_t stated = size - 4
    memcpy(read.record, &stated, 4)
    read.size = size


cdef inline char _direction(const Read* read, const uint8_t* tag) noexcept nogil:
    """Whether the earlier cycle is the better one, in the outermost two that differ."""
    cdef const uint8_t* left = tag + 3
    cdef const uint8_t* right = left + read.length - 1
    while left < right and left[0] == right[0]:
        left, right = left + 1, right - 1
    if left >= right or (left[0] > right[0]) != (read.flag & REVERSE != 0):
        return b"+"
    return b"-"


cdef inline void _turn_round(uint8_t* text, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(length // 2):
        text[i], text[length - 1 - i] = text[length - 1 - i], text[i]


cdef inline uint8_t* _find_mark(const Read* read) noexcept nogil:
    cdef uint8_t* tag = read.tags
    cdef uint8_t* following = after_tag(tag, read.record + read.size)
    while following:
        if tag[0] == b"y" and tag[2] == b"Z" and strncmp(<const char*>tag + 3, b"miscall:", 8) == 0:
            # Old qualities could begin with these letters, but they are no such short word.
            if following - tag - MARK_PREFIX - 1 in (2, 3, 4):
                return tag
        tag = following
        following = after_tag(tag, read.record + read.size)
    return NULL


cdef inline bint _fits(const Read* read, const uint8_t* tag) noexcept nogil:
    if tag[2] != b"Z" or strlen(<const char*>tag + 3) != <size_t>read.length:
        return False
    cdef uint8_t highest = 0
    cdef Py_ssize_t i
    for i in range(read.length):
        highest = max(highest, <uint8_t>(tag[3 + i] - 33))
    return highest <= 93
