"""A look at the reads that a file begins with, for checks that concern the whole library."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t

from miscall.alignments.record cimport *

cdef enum:
    SPELLED_READS = 120  # enough for a share, and compared in a few milliseconds


cdef class FirstReads:
    """Of a chunk's primary reads: the base calls of each quality, and a few aligned reads.

    Each of those is its contig, and the position and base codes of its gapless runs.
    """

    cdef readonly object qualities, aligned

    def __init__(self, uint8_t[::1] chunk):
        cdef int64_t[::1] counts = np.zeros(NO_QUALITY + 1, np.int64)
        cdef Py_ssize_t at = 0, index
        cdef Read read
        placed = []
        while at < chunk.shape[0]:
            parse(&chunk[at], &read)
            if read.length and not read.flag & (SECONDARY | SUPPLEMENTARY):
                for index in range(read.length):
                    counts[read.qualities[index]] += 1
                if read.contig >= 0 and not read.flag & UNMAPPED:
                    placed.append(at)
            at += read.size
        self.qualities, self.aligned = np.asarray(counts)[:NO_QUALITY], []
        for at in placed[:: len(placed) // SPELLED_READS + 1]:
            parse(&chunk[at], &read)
            self.aligned.append((read.contig, spell_runs(&read)))


cdef list spell_runs(const Read* read):
    """An "=" counts as N."""
    cdef Run run
    cdef bint more = first_run(read, &run)
    runs = []
    while more:
        codes = [spelled_base(read, run.offset + at, BASE_N) for at in range(run.length)]
        runs.append((run.position, np.array(codes, np.uint8)))
        more = next_run(read, &run)
    return runs
