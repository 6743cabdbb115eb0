"""The one way to pair mates. Neither TLEN, PNEXT nor the proper-pair flag is trusted."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from miscall.alignments.record cimport Read, Run, first_run, next_run

cdef struct Held:
    uint8_t* record  # NULL in a slot that is free or was given up
    uint64_t name_hash  # 0 in a free slot
    int64_t end_key

cdef struct Overlap:  # bases that both mates align, without a gap; see `first_overlap`
    int64_t position
    int32_t length
    int32_t offset  # in the read's SEQ
    int32_t mate_offset
    Run run
    Run mate_run


cdef class MateTable:
    cdef Held* slots
    cdef Py_ssize_t size, filled
    cdef uint8_t* handed_out

    cdef int pair(self, const Read* read, Read* mate) except -1 nogil
    cdef int sweep(self, int64_t key) except -1 nogil


cdef inline bint first_overlap(const Read* read, const Read* mate, Overlap* shared) noexcept nogil:
    """Walk both CIGARs: `more = first_overlap(...)`, `while more: ...; more = next_overlap(...)`."""
    shared.position = shared.length = 0
    if first_run(read, &shared.run) and first_run(mate, &shared.mate_run):
        return next_overlap(read, mate, shared)
    return False


cdef inline bint next_overlap(const Read* read, const Read* mate, Overlap* shared) noexcept nogil:
    cdef Run* ours = &shared.run
    cdef Run* theirs = &shared.mate_run
    cdef int64_t start = shared.position + shared.length
    while True:
        start = max(start, ours.position, theirs.position)
        if ours.position + ours.length <= start:
            if not next_run(read, ours):
                return False
        elif theirs.position + theirs.length <= start:
            if not next_run(mate, theirs):
                return False
        else:
            shared.position = start
            shared.length = min(ours.position + ours.length, theirs.position + theirs.length) - start
            shared.offset = ours.offset + (start - ours.position)
            shared.mate_offset = theirs.offset + (start - theirs.position)
            return True
