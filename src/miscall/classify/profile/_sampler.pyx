"""Count the molecules and the differences in the sampled windows. See observations.py."""

import numpy as np

from libc.string cimport memset

from miscall.alignments._buffer cimport extend, release, take
from miscall.alignments.record cimport BASE_N
from miscall.classify.judging._tallies cimport Call, Query, is_sound
from miscall.classify.judging.reading cimport THE_INDEL, Indel, indel_of
from miscall.pileup._walker cimport Cursor
from miscall.pileup.rows cimport DELETED, INSERTED, RUN, SUBSTITUTION, Event, Site

from miscall.classify.profile import observations

cdef enum:
    BAND_STRIDE = 16  # one call in so many tells how many lie near the fragments' ends
    BATCH_BYTES = 1 << 22

cdef int WINDOW_SHIFT = observations.WINDOW_SHIFT, LONGEST_INDEL = observations.LONGEST_INDEL


cdef class ProfileSampler(Observer):
    def __init__(self, part, kinds, observed):
        super().__init__(part, [*kinds, SUBSTITUTION, INSERTED, DELETED, RUN])
        self.observed, self.windows, self.depths = observed, observed.windows, observed.depths
        self.own_start, self.own_end, self.last_window = part.start, part.end, -1

    def __dealloc__(self):
        release(&self.substitutions)
        release(&self.indels)

    cdef int64_t row_of(self, int64_t key) noexcept nogil:
        """In `depths`, or -1 outside the windows."""
        cdef Py_ssize_t low = 0, high = self.windows.shape[0], middle
        if key >> WINDOW_SHIFT != self.last_window:
            self.last_window = key >> WINDOW_SHIFT
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if self.windows[middle] < self.last_window else (low, middle)
            self.last_row = -1
            if low < self.windows.shape[0] and self.windows[low] == self.last_window:
                self.last_row = low << WINDOW_SHIFT
        return self.last_row + (key & ((1 << WINDOW_SHIFT) - 1)) if self.last_row >= 0 else -1

    cdef int take(self, const Cursor* cursor, int32_t offset, Event* event) except -1 nogil:
        cdef int64_t position = self.start + event.site - self.first_site, key = self.origin + position
        cdef int64_t row = self.row_of(key), step
        cdef Call call
        cdef Query query
        cdef Indel indel
        if event.kind == RUN:
            if event.hidden or (row < 0 and self.row_of(key + event.length - 1) < 0):
                return 0
            step = -(cursor.held.draw + offset) & (BAND_STRIDE - 1)
            while step < event.length:
                row = self.window.codes[position + step - self.window.start]
                if row != BASE_N and self.own_start <= key + step < self.own_end and self.row_of(key + step) >= 0:
                    self.describe(cursor, offset + step, &call)
                    self.band_calls[3 - row if call.strand else row][call.band] += BAND_STRIDE
                step += BAND_STRIDE
        elif row < 0 or not self.own_start <= key < self.own_end:
            return 0
        elif event.kind == SUBSTITUTION:
            self.read_base(cursor, position, &call)
            if is_sound(&call):
                row = row << 10 | call.base << 8 | call.strand << 7 | call.reverse << 6 | call.band << 3
                self.note(&self.substitutions, row | call.copies - 1)
        elif event.kind <= DELETED and event.length <= LONGEST_INDEL and position > 0:
            query = Query(key - 1, event.bases, event.length if event.kind == INSERTED else -event.length, 0, 0)
            indel = indel_of(self.window, &query)
            self.read_gap(cursor, &indel, &call)
            step = self.window.codes[indel.repeat.start - 1 - self.window.start]
            row = self.row_of(self.origin + indel.repeat.start)
            if call.base == (step + THE_INDEL) & 3 and is_sound(&call) and row >= 0:
                row = (row << 7 | query.length + 64) << 6 | indel.repeat.unit
                self.note(&self.indels, (row << 8 | indel.repeat.end - indel.repeat.start) << 3 | call.copies - 1)
        return 0

    cdef int note(self, Buffer* cells, int64_t cell) except -1 nogil:
        (<int64_t*>extend(cells, 8))[0] = cell
        if cells.size > BATCH_BYTES:
            with gil:
                self.hand_over()
        return 0

    cdef int hand_over(self) except -1:
        cells = (np.frombuffer(take(&self.substitutions), np.int64), np.frombuffer(take(&self.indels), np.int64))
        self.observed.add(*cells, np.array(self.band_calls))
        memset(self.band_calls, 0, sizeof(self.band_calls))
        return 0

    cdef int take_sites(self, bint last) except -1 nogil:
        cdef Site* site
        cdef int64_t index, row, cell
        for index in range(self.sites.size // <Py_ssize_t>sizeof(Site)):
            site = <Site*>self.sites.data + index
            row = self.row_of(site.key)
            for cell in range(4 if row >= 0 and self.own_start <= site.key < self.own_end else 0):
                self.depths[row, cell >> 1, cell & 1] = site.calls[cell >> 1][cell & 1] - site.hidden[cell >> 1][cell & 1]
        if last:
            with gil:
                self.hand_over()
        return Observer.take_sites(self, last)
