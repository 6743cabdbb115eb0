"""The tags that recalibration reads: a record's read group, and its qualities from before."""

from libc.stdint cimport uint8_t
from libc.string cimport strlen

from miscall.alignments.record cimport Read, find_tag


cdef inline bytes read_group(const Read* read):
    """Empty for a record without one."""
    cdef const uint8_t* tag = find_tag(read, b"RG")
    return <bytes>(<const char*>tag + 3) if tag and tag[2] == b"Z" else b""


cdef inline str name_of(const Read* read):
    return read.name[: max(read.name_length - 1, 0)].decode("ascii", "replace")


cdef inline bint has_qualities(const Read* read) noexcept nogil:
    """Not for "*", nor for values that no tag could keep as text."""
    cdef const uint8_t* qualities = read.qualities
    cdef uint8_t highest = 0
    cdef Py_ssize_t i
    for i in range(read.length):
        highest = max(highest, qualities[i])
    return read.length > 0 and highest <= 93


cdef inline uint8_t* our_tag(const Read* read, bint recalibrated) noexcept nogil:
    """Where an earlier run kept the qualities: in yq if OQ was taken, else in OQ. Or NULL."""
    cdef uint8_t* tag = find_tag(read, b"yq")
    return tag if tag or not recalibrated else find_tag(read, b"OQ")


cdef inline bint fits(const Read* read, const uint8_t* tag) noexcept nogil:
    return tag[2] == b"Z" and strlen(<const char*>tag + 3) == <size_t>read.length


cdef inline bint restore(Read* read, const uint8_t* tag) noexcept nogil:
    """Put a tag's qualities back. False if they don't fit the read."""
    cdef uint8_t* qualities = read.qualities
    cdef Py_ssize_t i
    if not fits(read, tag):
        return False
    for i in range(read.length):
        qualities[i] = tag[3 + i] - 33
    return has_qualities(read)


cdef inline str misfit(const Read* read, const uint8_t* tag):
    return (
        f"the {chr(tag[0])}{chr(tag[1])} tag of read {name_of(read)!r} doesn't hold one quality "
        "for each base; if the reads were trimmed after recalibration, start from the original"
    )


cdef inline str off_scale(const Read* read):
    return f"read {name_of(read)!r} has a quality too low for this --quality-scale"
