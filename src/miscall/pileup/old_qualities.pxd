"""A record's qualities from before qual-recalibrate changed them.

Each changed record has a mark such as `ym:Z:miscall:OQ`, which names the tag that keeps them, or
`ym:Z:miscall:none`. It is known by its value, since other programs may use any lower-case tag.
`unmarked` is `history.has_unmarked_changes` of the file's header.
"""

from libc.stdint cimport uint8_t
from libc.string cimport strlen, strncmp

from miscall.alignments.record cimport Read, after_tag, find_tag

cdef enum:
    MARK_PREFIX = 11  # bytes before the name that a mark holds

cdef enum Past:
    UNTOUCHED  # by us
    KEPT
    DISCARDED  # by --discard-old-qualities, or by a later program that dropped the tag
    MISFIT  # the tag doesn't hold one quality for each base, as after trimming

cdef struct OldQualities:
    Past past
    uint8_t* mark  # whole tags, or NULL
    uint8_t* tag


cdef inline OldQualities find_old_qualities(const Read* read, bint unmarked) noexcept nogil:
    cdef OldQualities old
    old.mark, old.tag = _find_mark(read), NULL
    if old.mark and strlen(<const char*>old.mark + MARK_PREFIX) == 2:
        old.tag = find_tag(read, <const char*>old.mark + MARK_PREFIX)
    elif unmarked and not old.mark and find_tag(read, b"OQ"):
        old.tag = find_tag(read, b"yq")
        if not old.tag or old.tag[2] != b"Z":
            old.tag = find_tag(read, b"OQ")
    if old.tag:
        old.past = KEPT if _fits(read, old.tag) else MISFIT
    else:
        old.past = DISCARDED if old.mark else UNTOUCHED
    return old


cdef inline void put_back(Read* read, const uint8_t* tag) noexcept nogil:
    """The tag must be one whose qualities are KEPT."""
    cdef uint8_t* qualities = read.qualities
    cdef Py_ssize_t i
    for i in range(read.length):
        qualities[i] = tag[3 + i] - 33


cdef inline Past restore_old_qualities(Read* read, bint unmarked) noexcept nogil:
    """The qualities change only if the result is KEPT. The tags stay."""
    cdef OldQualities old = find_old_qualities(read, unmarked)
    if old.past == KEPT:
        put_back(read, old.tag)
    return old.past


cdef inline uint8_t* _find_mark(const Read* read) noexcept nogil:
    cdef uint8_t* tag = read.tags
    cdef uint8_t* following = after_tag(tag, read.record + read.size)
    while following:
        if tag[0] == b"y" and tag[2] == b"Z" and strncmp(<const char*>tag + 3, b"miscall:", 8) == 0:
            # Old qualities could begin with these letters, but they are no such short word.
            if following - tag - MARK_PREFIX - 1 in (2, 4):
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
