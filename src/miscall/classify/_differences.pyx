"""List where reads align and where they differ, from which `candidates` finds the sites."""

from libc.stdint cimport int64_t, uint8_t

from miscall.alignments._window cimport Mismatch, ReferenceWindow
from miscall.alignments.record cimport (
    BASE_N, NO_QUALITY, USED, Filter, Read, Run, first_run, genome_key, next_run, parse,
    skip_reason,
)

from dataclasses import asdict

import numpy as np

from miscall.classify import tallies

cdef int QUERY_SHIFT = tallies.QUERY_SHIFT, ASSUMED_QUALITY = tallies.ASSUMED_QUALITY


cdef inline bint is_poor(const Read* read, Py_ssize_t offset, const Filter* rules) noexcept nogil:
    cdef int quality = read.qualities[offset]
    return (ASSUMED_QUALITY if quality == NO_QUALITY else quality) < rules.min_baseq


def list_differences(uint8_t[::1] chunk, ReferenceWindow window, read_filter):
    """The keys at which aligned runs start and end, the differences, and the last read's key.

    A difference is written as a query. Its base is N for a call that doesn't count at all.
    """
    cdef Filter rules = asdict(read_filter)
    # A CIGAR operation takes four bytes of the chunk, and a base more than one.
    cdef int64_t[::1] starts = np.empty(len(chunk) // 4, np.int64)
    cdef int64_t[::1] ends = np.empty(len(chunk) // 4, np.int64)
    cdef int64_t[::1] differences = np.empty(len(chunk), np.int64)
    cdef Py_ssize_t offset = 0, runs = 0, found = 0, index, length
    cdef int64_t key = 0, origin
    cdef Mismatch* mismatch
    cdef Read read
    cdef Run run
    cdef bint more
    with nogil:
        while offset < chunk.shape[0]:
            parse(&chunk[offset], &read)
            offset += read.size
            if skip_reason(&read, &rules) != USED:
                continue
            origin = genome_key(read.contig, 0)
            key = origin + read.position
            length = window.find_mismatches(&read)
            for index in range(length):
                mismatch = &window.mismatches[index]
                if not is_poor(&read, mismatch.offset, &rules):
                    differences[found] = (origin + mismatch.position) << QUERY_SHIFT | mismatch.base
                    found += 1
            more = first_run(&read, &run)
            while more and run.position < window.contig_length:
                length = min(run.length, window.contig_length - run.position)
                starts[runs] = origin + run.position
                ends[runs] = starts[runs] + length
                for index in range(length if rules.min_baseq else 0):
                    if is_poor(&read, run.offset + index, &rules):
                        differences[found] = (starts[runs] + index) << QUERY_SHIFT | BASE_N
                        found += 1
                runs += 1
                more = next_run(&read, &run)
    return np.array(starts[:runs]), np.array(ends[:runs]), np.array(differences[:found]), key
