"""Count the molecules that show each allele of a block's sites."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from miscall.alignments._buffer cimport Buffer, extend, release, take
from miscall.pileup.rows cimport NO_GAP, SAME_GAP
from miscall.scan.counts cimport *

from miscall.scan.counts import CALL, Block

cdef enum:
    LONGEST = 255  # as in Call.length

cdef struct Shown:
    int32_t contig, position, context
    int32_t base, length  # a substitution's base; or the bases gained or, if negative, lost
    int32_t molecules  # that show it in both mates, or in a good call that no mate contradicts
    int32_t contradicted  # good calls
    int32_t plain, depth  # molecules without any substitution, and all
    int32_t listed

cdef Shown[1] _example
SHOWN = np.asarray(<Shown[:1]>_example).dtype


def shown_alleles(block, int least, double least_share=0, listed_shares=(1, 0)):
    """A block of SHOWN rows, for the alleles in at least so many molecules and such a share.

    A substitution whose share lies within `listed_shares` lists its good calls.
    """
    cdef const uint8_t[::1] sites = block.sites.view(np.uint8), all_calls = block.calls.view(np.uint8)
    cdef const Site* site = <const Site*>&sites[0]
    cdef const Call* calls = <const Call*>&all_calls[0]
    cdef Py_ssize_t _, count = len(block.sites)
    cdef Finder finder
    memset(&finder, 0, sizeof(finder))
    finder.least, finder.least_share = least, least_share
    finder.low, finder.high = listed_shares
    try:
        with nogil:
            for _ in range(count):
                if site.listed >= least:
                    add_site(&finder, site, calls)
                calls += site.listed
                site += 1
        return Block(np.frombuffer(take(&finder.rows), SHOWN), np.frombuffer(take(&finder.calls), CALL))
    finally:
        release(&finder.rows)
        release(&finder.calls)


cdef struct Finder:
    int least
    double least_share, low, high
    Buffer rows, calls
    int32_t gaps[2 * LONGEST + 1]  # halves of molecules, by length; zero between sites


cdef inline int gap_length(const Call* call) noexcept nogil:
    return call.length * ((call.kind == GAINED) - (call.kind == LOST))


cdef int add_site(Finder* finder, const Site* site, const Call* calls) except -1 nogil:
    """Two mates that agree are half a molecule each."""
    cdef int32_t[4] halves, contradicted
    cdef int index, base, length, good, weight, changed = 0, lost = 0
    cdef bint has_gaps = False
    cdef const Call* call
    for base in range(4):
        halves[base] = contradicted[base] = 0
    for index in range(site.listed):
        call, good = &calls[index], calls[index].quality >= GOOD_QUALITY
        if call.kind == MISMATCH:
            halves[call.base] += 2 * good
            changed += 2
        elif call.kind == PAIRED_MISMATCH:  # it was also listed as a MISMATCH
            halves[call.base] += (call.mate == call.base) - 2 * good
            contradicted[call.base] += good * (call.mate != call.base)
            changed -= call.mate != reference_base(site)
        elif gap_length(call) and call.mate != NO_GAP:
            weight, has_gaps = 2 - (call.mate == SAME_GAP), True
            finder.gaps[LONGEST + gap_length(call)] += weight
            lost += weight * (call.kind == LOST)
    cdef int depth = site.calls[0] + site.calls[1] - site.pairs
    cdef Shown* shown
    for base in range(4):
        shown = add_allele(finder, site, halves[base] // 2, depth)
        if shown:
            shown.base, shown.contradicted, shown.plain = base, contradicted[base], depth - changed // 2
            for index in range(site.listed * (finder.low * depth <= shown.molecules < finder.high * depth)):
                call = &calls[index]
                if call.kind == MISMATCH and call.base == base and call.quality >= GOOD_QUALITY:
                    (<Call*>extend(&finder.calls, sizeof(Call)))[0] = call[0]
                    shown.listed += 1
    for index in range(site.listed * has_gaps):
        length = gap_length(&calls[index])
        shown = add_allele(finder, site, finder.gaps[LONGEST + length] // 2, depth + lost // 2)
        finder.gaps[LONGEST + length] = 0
        if shown:
            shown.length = length
    return 0


cdef inline Shown* add_allele(Finder* finder, const Site* site, int molecules, int depth) except? NULL nogil:
    if molecules < finder.least or molecules < finder.least_share * depth:
        return NULL
    cdef Shown* shown = <Shown*>extend(&finder.rows, sizeof(Shown))
    shown[0] = Shown(site.contig, site.position, site.context, 0, 0, molecules, 0, 0, max(depth, molecules), 0)
    return shown
