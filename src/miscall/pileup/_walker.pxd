from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from miscall.alignments._buffer cimport Buffer
from miscall.alignments._window cimport ReferenceWindow
from miscall.alignments.record cimport Filter, Read, Run
from miscall.pileup._held cimport Held, HeldReads
from miscall.pileup.rows cimport Event, Site

cdef enum:
    WITNESS_ONLY = 8  # after the values of SkipReason: walked, but counted apart

cdef struct Cursor:  # the read that is being walked
    Read read, mate
    Held* held
    Run mate_run
    bint has_mate, has_mate_run, has_unusable_calls, hidden, paired
    int64_t shift, mate_shift  # from a position to its offset in SEQ, within the current run
    int32_t first, last  # offsets in SEQ of the aligned ends
    int64_t[2] insert, mate_insert, mate_span  # starts and ends; only with primers
    Py_ssize_t range
    Event event  # with the fields that all its events share


cdef class Walker:
    cdef readonly object part
    cdef public int64_t stride
    cdef readonly int64_t[16] reads  # by the value of `admit`
    cdef int kinds
    cdef Filter rules
    cdef bint keeps_every_base
    cdef bint hashes_by_word  # quicker, but deaf to the seed
    cdef bint keeps_differences  # its sites then hold only how each depth differs from the one before
    cdef uint64_t seed
    cdef const int64_t[:, ::1] ranges, primers
    cdef bint has_primers
    cdef Py_ssize_t arriving_range, walked_range, crowded_size
    cdef ReferenceWindow window
    cdef HeldReads held
    cdef int64_t origin, start, end, due  # the contig's first key; the stretch; a key
    cdef int32_t contig, first_site
    cdef Site* stretch
    cdef Buffer sites, events
    cdef bint owes_sites

    cdef Held* hold(self, const Read* read, int64_t end, int32_t group) except NULL nogil
    cdef void between_primers(self, const Read* read, const Held* held, int64_t* insert) noexcept nogil

    # What a compiled subclass may replace.
    cdef int admit(self, Read* read, int32_t group) except -1 nogil
    cdef int take_read(self, const Cursor* cursor) except -1 nogil
    cdef int take(self, const Cursor* cursor, int32_t offset, Event* event) except -1 nogil
    cdef int take_sites(self, bint last) except -1 nogil
