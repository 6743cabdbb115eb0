"""Add up the calls at each site. See tallies.py."""

from libc.stdint cimport int64_t, uint8_t

from miscall.alignments.record cimport BASE_N, NO_QUALITY
from miscall.pileup.rows cimport Event

import numpy as np

from miscall.classify.judging import tallies
from miscall.pileup import EVENT, terms

cdef struct Sums:
    int64_t calls[4][2]
    int64_t quality[4][2]
    int64_t trust[4][2]
    int64_t places[4][13]
    int64_t early[2]
    int64_t read_quality
    int64_t steps[2][3]

cdef struct Tally:
    int64_t[6] query_and_context
    int64_t[4][4] pairs, witnessed
    int64_t[4] confirmed
    Sums every_read
    Sums[2] mates

cdef int MIDDLE = tallies.MIDDLE, QUALITY_CAP = tallies.QUALITY_CAP
cdef int PRIMER_LENGTH = tallies.PRIMER_LENGTH, MATE_QUALITY = tallies.MATE_QUALITY
cdef int[256] STATED = [*range(NO_QUALITY), terms.CONFIDENT_QUALITY]
cdef int64_t[256] TRUST = tallies.TRUST.tolist()
cdef int[256] END_BAND = np.searchsorted(tallies.END_DISTANCES, range(256), "right").tolist()


cdef inline void add(Sums* sums, const Event* call) noexcept nogil:
    cdef int distance = min(call.left, call.right), near_right_end = call.right < call.left
    cdef int band = END_BAND[distance], step = call.quality - call.next_quality
    sums.calls[call.base][call.reverse] += 1
    sums.quality[call.base][call.reverse] += min(STATED[call.quality], QUALITY_CAP)
    sums.trust[call.base][call.reverse] += TRUST[STATED[call.quality]]
    sums.places[call.base][MIDDLE if band == MIDDLE // 2 else band + MIDDLE // 2 * near_right_end] += 1
    sums.early[call.reverse] += near_right_end == call.reverse and distance < PRIMER_LENGTH
    sums.read_quality += STATED[call.read_quality]
    if call.next_quality != NO_QUALITY:
        sums.steps[call.reverse][0] += 1
        sums.steps[call.reverse][1] += step
        sums.steps[call.reverse][2] += step * step


def add_calls(rows, calls):
    """Add each call to the tally that its `site` numbers."""
    if (rows.dtype, calls.dtype) != (tallies.TALLY, EVENT) or rows.itemsize != sizeof(Tally):
        raise TypeError("expected tallies and events")
    cdef uint8_t[::1] source = np.ascontiguousarray(calls).view(np.uint8), target = rows.view(np.uint8)
    cdef Py_ssize_t index, count = len(rows)
    cdef Event* call
    cdef Tally* tally
    for index in range(len(calls)):
        call = <Event*>&source[0] + index
        if not (0 <= call.site < count and call.base < BASE_N and call.reverse < 2):
            raise ValueError("a call is out of range")
        tally = <Tally*>&target[0] + call.site
        add(&tally.every_read, call)
        if call.mate_base < BASE_N:
            add(&tally.mates[call.molecule >> 31 ^ call.reverse], call)
            tally.witnessed[call.base][call.mate_base] += call.mate_quality >= MATE_QUALITY
        if call.mate_base < BASE_N and not call.reverse:
            tally.pairs[call.base][call.mate_base] += 1
            if call.base == call.mate_base:
                tally.confirmed[call.base] += min(call.quality, call.mate_quality) >= MATE_QUALITY
