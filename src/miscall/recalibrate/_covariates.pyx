"""One read's calls in the order in which the instrument made them."""

from libc.string cimport memchr

from miscall.alignments.record cimport (
    READ2, REVERSE, UNMAPPED, Run, clipped_cycles, first_run, next_run,
)

import numpy as np

from miscall.formats.bases import CODE_TABLE
from miscall.recalibrate.layout import BANDS, GRADES

cdef enum:
    MARGIN = 2
    AS_REFERENCE = 8  # "=" in SEQ

cdef const uint8_t* FORWARD_CODES = b"\10\0\1\4\2\4\4\4\3\4\4\4\4\4\4\4"
cdef const uint8_t* REVERSE_CODES = b"\10\3\2\4\1\4\4\4\0\4\4\4\4\4\4\4"


cdef class CallBuffer:
    """Holds one read at a time. The loaders return 0 if a quality is not of the scale."""

    def __init__(self, bytes to_phred not None, ReferenceWindow window=None):
        if len(to_phred) != 256:
            raise ValueError("a quality scale has 256 entries")
        self._to_phred = to_phred
        self._window = window
        self._bands = BANDS
        self._grades = GRADES
        self._letter_codes = CODE_TABLE
        self.calls.band = &self._bands[0]
        self.calls.grade = &self._grades[0]
        self._capacity = -1

    cdef int load_record(self, const Read* read) except -1 nogil:
        cdef Py_ssize_t length = read.length
        cdef bint reverse = read.flag & REVERSE
        cdef const uint8_t* packed = read.sequence
        cdef const uint8_t* qualities = read.qualities
        self._reserve(length)
        self.calls.first_cycle = clipped_cycles(read)
        self.calls.mate = read.flag & READ2 != 0
        cdef const uint8_t* to_phred = &self._to_phred[0]
        cdef const uint8_t* codes = REVERSE_CODES if reverse else FORWARD_CODES
        cdef Py_ssize_t i, step = -1 if reverse else 1
        cdef uint8_t* base = self.calls.base + (length - 1 if reverse else 0)
        cdef uint8_t* quality = self.calls.quality + (length - 1 if reverse else 0)
        # The last of an odd number of bases spills into the margin.
        for i in range((length + 1) >> 1):
            base[2 * i * step] = codes[packed[i] >> 4]
            base[(2 * i + 1) * step] = codes[packed[i] & 15]
        for i in range(length):
            quality[i * step] = to_phred[<uint8_t>(qualities[i] + OFFSET)]
        if self._window is not None and memchr(self.calls.base, AS_REFERENCE, length):
            self._spell_out(read)
        return self._summarise()

    cdef int load_text(self, const uint8_t* letters, const uint8_t* qualities,
                       Py_ssize_t length) except -1 nogil:
        self._reserve(length)
        cdef const uint8_t* to_phred = &self._to_phred[0]
        cdef const uint8_t* codes = &self._letter_codes[0]
        cdef uint8_t* base = self.calls.base
        cdef uint8_t* quality = self.calls.quality
        cdef Py_ssize_t i
        for i in range(length):
            base[i] = codes[letters[i]]
            quality[i] = to_phred[qualities[i]]
        return self._summarise()

    cdef int _spell_out(self, const Read* read) except -1 nogil:
        if read.flag & UNMAPPED or read.contig < 0 or read.position < 0:
            return 0
        cdef Py_ssize_t i, cycle
        cdef int code
        cdef Run run
        cdef bint more = first_run(read, &run)
        while more:
            self._window.cover(read.contig, run.position, run.position + run.length)
            for i in range(min(run.length, self._window.contig_length - run.position)):
                code, cycle = self._window.codes[run.position + i - self._window.start], run.offset + i
                if read.flag & REVERSE:
                    code, cycle = code if code == NOT_A_BASE else 3 - code, read.length - 1 - cycle
                if self.calls.base[cycle] == AS_REFERENCE:
                    self.calls.base[cycle] = code
            more = next_run(read, &run)
        return 0

    cdef int _reserve(self, Py_ssize_t length) except -1 nogil:
        if length > self._capacity:
            self._capacity = length + length // 4
            with gil:
                self._bases = np.zeros(self._capacity + 2 * MARGIN, np.uint8)
                self._qualities = np.zeros(self._capacity + 2 * MARGIN, np.uint8)
                self._sums = np.zeros(self._capacity + 1, np.uint32)
            self.calls.base = &self._bases[MARGIN]
            self.calls.quality = &self._qualities[MARGIN]
            self.calls.quality_sum = &self._sums[0]
        self.calls.length = length
        return 0

    cdef int _summarise(self) noexcept nogil:
        cdef Py_ssize_t i, length = self.calls.length
        cdef uint8_t* quality = self.calls.quality
        cdef uint32_t* sums = self.calls.quality_sum
        cdef uint32_t total = 0
        cdef uint8_t all_bits = 0
        if length == 0:
            return 1
        for i in range(length):
            total += quality[i]
            sums[i + 1] = total
            all_bits |= quality[i]
        self.calls.mean_step = mean_step(total, length)
        self._bases[MARGIN - 1] = self.calls.base[length] = NOT_A_BASE
        self._qualities[MARGIN - 1], quality[length] = quality[0], quality[length - 1]
        return all_bits < 128
