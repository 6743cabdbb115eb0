"""Gather the calls over listed sites, as running sums or one by one. See tallies.py."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from miscall.alignments.record cimport BASE_N
from miscall.classify._walker cimport Call, SiteWalker

import numpy as np

from miscall.classify import tallies

cdef struct Sums:
    int64_t calls[4][2]
    int64_t quality[4][2]
    int64_t trust[4][2]
    int64_t places[4][13]
    int64_t early[2]
    int64_t read_quality
    int64_t steps[2][3]

cdef struct Tally:
    int64_t query
    int64_t context[5]
    int64_t pairs[4][4]
    int64_t confirmed[4]
    int64_t contradicted[4]
    Sums every_read
    Sums mates[2]

assert (sizeof(Call), sizeof(Tally)) == (tallies.CALL.itemsize, tallies.TALLY.itemsize)

cdef int MIDDLE = tallies.MIDDLE
cdef uint8_t QUALITY_CAP = tallies.QUALITY_CAP
cdef uint8_t NO_NEXT_CYCLE = tallies.NO_NEXT_CYCLE, MATE_QUALITY = tallies.MATE_QUALITY
cdef uint8_t PRIMER_LENGTH = tallies.PRIMER_LENGTH
cdef int64_t[256] TRUST = tallies.TRUST.tolist()
cdef int[256] END_BAND = np.searchsorted(tallies.END_DISTANCES, range(256), "right").tolist()


cdef inline void add(Sums* sums, const Call* call) noexcept nogil:
    cdef int band = END_BAND[call.end_distance], step = call.quality - call.next_quality
    sums.calls[call.base][call.reverse] += 1
    sums.quality[call.base][call.reverse] += min(call.quality, QUALITY_CAP)
    sums.trust[call.base][call.reverse] += TRUST[call.quality]
    sums.places[call.base][
        MIDDLE if band == MIDDLE // 2 else band + MIDDLE // 2 * call.near_right_end
    ] += 1
    if call.near_right_end == call.reverse and call.end_distance < PRIMER_LENGTH:
        sums.early[call.reverse] += 1
    sums.read_quality += call.read_quality
    if call.next_quality != NO_NEXT_CYCLE:
        sums.steps[call.reverse][0] += 1
        sums.steps[call.reverse][1] += step
        sums.steps[call.reverse][2] += step * step


def sum_calls(calls, Py_ssize_t sites):
    """The sums of each site, from an array of calls."""
    if len(calls) and (
        calls["site"].view(np.uint32).max() >= sites
        or calls["base"].max() >= BASE_N
        or (calls["reverse"] | calls["near_right_end"]).max() > 1
    ):
        raise ValueError("a call is out of range")
    result = np.zeros(sites, tallies.SUMS)
    cdef uint8_t[::1] source = np.ascontiguousarray(calls).view(np.uint8)
    cdef uint8_t[::1] target = result.view(np.uint8)
    cdef Call* call
    cdef Py_ssize_t index
    for index in range(len(calls)):
        call = <Call*>&source[0] + index
        add(<Sums*>&target[0] + call.site, call)
    return result


cdef class Tallier(SiteWalker):
    """Keeps a tally for each query under the current reads, so memory is the same at any depth."""

    cdef int32_t[::1] row_of  # for the queries from `first` on: from 1, or 0 before any call
    cdef Py_ssize_t first, batch, limit

    def __init__(self, queries, window, read_filter, seed, batch):
        super().__init__(queries, window, read_filter, seed, np.zeros(batch, tallies.TALLY))
        self.row_of = np.zeros(batch, np.int32)
        self.batch = self.limit = batch

    def take_finished(self, bint at_end=False):
        """The tallies that are complete. A query without a call never has one."""
        if at_end:
            self.window.finish()
            self.passed = self.queries.shape[0]
        rows = self._rows[: self.used]
        is_done = rows["query"] < self.passed
        finished, waiting = rows[is_done], rows[~is_done]
        self.used = len(waiting)
        self._rows[: self.used] = waiting
        self.index_rows(self.passed)
        self.limit = self.used + max(self.batch, self.used // 4)
        return finished

    cdef int index_rows(self, Py_ssize_t wanted) except -1:
        """Make `row_of` start at the current read, with room for the query `wanted`."""
        active = self._rows["query"][: self.used] - self.passed
        span = max(wanted - self.passed, active.max(initial=0))
        row_of = np.zeros(2 * span + self.batch, np.int32)
        row_of[active[active >= 0]] = np.flatnonzero(active >= 0) + 1
        self.first, self.row_of = self.passed, row_of
        return 0

    cdef bint is_crowded(self) noexcept nogil:
        return self.used >= self.limit

    cdef int take(self, const Call* call) except -1 nogil:
        cdef Tally* tally
        cdef int index
        if call.site - self.first >= self.row_of.shape[0]:
            with gil:
                self.index_rows(call.site)
        if not self.row_of[call.site - self.first]:
            if self.used == self.capacity:
                with gil:
                    self.grow()
            tally = <Tally*>self.rows + self.used
            memset(tally, 0, sizeof(Tally))
            tally.query = call.site
            for index in range(5):
                tally.context[index] = self.reference_at(call.site)[index - 2]
            self.used += 1
            self.row_of[call.site - self.first] = self.used
        add(&(<Tally*>self.rows)[self.row_of[call.site - self.first] - 1].every_read, call)
        return 0

    cdef int take_pair(self, const Call* call, const Call* earlier) except -1 nogil:
        cdef Tally* tally = <Tally*>self.rows + self.row_of[call.site - self.first] - 1
        cdef const Call* forward = earlier if call.reverse else call
        cdef const Call* reverse = call if call.reverse else earlier
        cdef int coin = call.molecule >> 31
        add(&tally.mates[coin], forward)
        add(&tally.mates[1 - coin], reverse)
        tally.pairs[forward.base][reverse.base] += 1
        if call.base == earlier.base:
            tally.confirmed[call.base] += min(call.quality, earlier.quality) >= MATE_QUALITY
        elif call.base == tally.context[2]:
            tally.contradicted[earlier.base] += call.quality >= MATE_QUALITY
        elif earlier.base == tally.context[2]:
            tally.contradicted[call.base] += earlier.quality >= MATE_QUALITY
        return 0


cdef class CallLister(SiteWalker):
    """Keeps the calls of a share of the molecules at each site, for training."""

    cdef const double[::1] shares
    cdef Py_ssize_t[::1] latest

    def __init__(self, queries, window, read_filter, seed, shares):
        super().__init__(queries, window, read_filter, seed, np.zeros(1024, tallies.CALL))
        self.shares = shares
        self.latest = np.zeros(len(queries), np.intp)

    def calls(self):
        """In order of site, with each second mate right after the first."""
        calls = self._rows[: self.used]
        return calls[np.lexsort((calls["molecule"], calls["site"]))]

    cdef inline bint is_kept(self, const Call* call) noexcept nogil:
        return call.molecule < self.shares[call.site] * 4294967296.0

    cdef int take(self, const Call* call) except -1 nogil:
        if self.is_kept(call):
            if self.used == self.capacity:
                with gil:
                    self.grow()
            (<Call*>self.rows)[self.used] = call[0]
            self.latest[call.site] = self.used
            self.used += 1
        return 0

    cdef int take_pair(self, const Call* call, const Call* earlier) except -1 nogil:
        if self.is_kept(call):
            (<Call*>self.rows)[self.latest[call.site]].second_mate = True
        return 0
