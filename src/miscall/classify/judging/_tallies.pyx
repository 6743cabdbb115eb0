"""Add up the calls at each site."""

from miscall.alignments.record cimport BASE_N, NO_QUALITY

import numpy as np

from miscall.classify.judging import tallies
from miscall.pileup import terms

cdef Query query_layout
cdef Call call_layout
QUERY, CALL = np.asarray(<Query[:1]>&query_layout).dtype, np.asarray(<Call[:1]>&call_layout).dtype
# Cython can't describe a struct with arrays of several shapes.
SUMS = np.dtype([(name, "i8", shape) for name, shape in dict(
    calls=(4, 2), quality=(4, 2), trust=(4, 2), places=(4, PLACES), early=2, read_quality=(), steps=(2, 3),
).items()])
TALLY = np.dtype([
    ("every_read", SUMS), ("kept_mates", SUMS), ("hidden_mates", SUMS), ("independent", "i8", 4),
    *[(name, "i4", shape) for name, shape in dict(
        query=(), context=5, unit=(), repeat=(), pairs=(4, 4), witnessed=(4, 4), confirmed=4, good=(4, 2),
        refuted=(4, 2), molecules=(2, FRAGMENT_BANDS), sound=(4, 2, FRAGMENT_BANDS), starts=(2, START_SLOTS),
        stretches=(2, START_SLOTS), hairpins=4, in_primer_reach=4, last_cycles=4, beside_break=4, confident=4,
        confident_quality=4, primed=4, across_gap=4, in_clip=4, read_stretches=(), has_primers=(),
        recalibrated=(), has_reads=(),
    ).items()],
])
assert TALLY.itemsize == sizeof(Tally)

cdef int MIDDLE = tallies.MIDDLE, QUALITY_CAP = tallies.QUALITY_CAP, LAST_CYCLES = tallies.LAST_CYCLES
cdef int PRIMER_LENGTH = tallies.PRIMER_LENGTH, MATE_QUALITY = tallies.MATE_QUALITY
cdef int GOOD_QUALITY = terms.GOOD_QUALITY, WHOLE_MOLECULE = tallies.WHOLE_MOLECULE
cdef int CONFIDENT_QUALITY = terms.CONFIDENT_QUALITY, LOWERED_QUALITY = tallies.LOWERED_QUALITY
cdef int[256] STATED = [*range(NO_QUALITY), CONFIDENT_QUALITY]
cdef int64_t[256] TRUST = tallies.TRUST.tolist()
cdef int[256] END_BAND = np.searchsorted(tallies.END_DISTANCES, range(256), "right").tolist()


cdef bint is_sound(const Call* call) noexcept nogil:
    """Whether this call stands for a molecule that carries its base, whatever the instrument did."""
    cdef int least = LOWERED_QUALITY if call.marks & RECALIBRATED else GOOD_QUALITY
    if call.mate_base == call.base:
        return not call.hidden and max(call.quality, call.mate_quality) >= least
    return call.quality >= least and not is_contradicted(call)


cdef inline bint is_contradicted(const Call* call) noexcept nogil:
    return call.mate_base < BASE_N and call.mate_base != call.base and call.mate_quality >= MATE_QUALITY


cdef void add_call(Tally* tally, const Call* call) noexcept nogil:
    cdef int base = call.base
    tally.has_reads = True
    tally.molecules[call.strand][call.band] += not call.hidden
    if base == NO_CALL:
        return
    add_to_sums(&tally.every_read, call)
    tally.starts[call.reverse][call.start] += 1
    tally.stretches[call.reverse][(call.right if call.reverse else call.left) // STRETCH] += 1
    tally.read_stretches += (call.left + call.right) // STRETCH + 1
    tally.has_primers |= call.marks & HAS_PRIMERS != 0
    tally.recalibrated += call.marks & RECALIBRATED != 0
    tally.in_primer_reach[base] += call.marks & IN_PRIMER_REACH != 0
    tally.last_cycles[base] += (call.left if call.reverse else call.right) < LAST_CYCLES
    if call.quality >= GOOD_QUALITY:
        tally.good[base][call.reverse] += not is_contradicted(call)
        tally.refuted[base][call.reverse] += is_contradicted(call)
        tally.beside_break[base] += call.marks & BESIDE_BREAK != 0
    if call.quality >= CONFIDENT_QUALITY and not is_contradicted(call):
        tally.confident[base] += 1
        tally.confident_quality[base] += min(STATED[call.quality], QUALITY_CAP)
    if is_sound(call):
        tally.sound[base][call.strand][call.band] += 1
        tally.independent[base] += WHOLE_MOLECULE // call.copies
        tally.hairpins[base] += call.marks & HAIRPIN
    if call.mate_base < BASE_N:
        add_to_sums(&tally.hidden_mates if call.hidden else &tally.kept_mates, call)
        tally.witnessed[base][call.mate_base] += call.mate_quality >= MATE_QUALITY
        if not call.reverse:
            tally.pairs[base][call.mate_base] += 1
            if base == call.mate_base:
                tally.confirmed[base] += min(call.quality, call.mate_quality) >= MATE_QUALITY


cdef inline void add_to_sums(Sums* sums, const Call* call) noexcept nogil:
    cdef int distance = min(call.left, call.right), near_right_end = call.right < call.left
    cdef int band = END_BAND[distance], step = call.quality - call.next_quality
    sums.calls[call.base][call.reverse] += 1
    sums.quality[call.base][call.reverse] += min(STATED[call.quality], QUALITY_CAP)
    sums.trust[call.base][call.reverse] += TRUST[STATED[call.quality]]
    sums.places[call.base][MIDDLE if band == MIDDLE // 2 else band + MIDDLE // 2 * near_right_end] += 1
    sums.early[call.reverse] += (call.right if call.reverse else call.left) < PRIMER_LENGTH
    sums.read_quality += STATED[call.read_quality]
    if call.next_quality != NO_QUALITY:
        sums.steps[call.reverse][0] += 1
        sums.steps[call.reverse][1] += step
        sums.steps[call.reverse][2] += step * step


def tally_calls(calls, Py_ssize_t sites):
    """A tally for each of so many sites, from an array of CALL."""
    result = np.zeros(sites, TALLY)
    cdef const uint8_t[::1] source = np.ascontiguousarray(calls, CALL).view(np.uint8)
    cdef uint8_t[::1] target = result.view(np.uint8)
    cdef const Call* call
    cdef Py_ssize_t index
    for index in range(len(calls)):
        call = <const Call*>&source[0] + index
        if not (
            0 <= call.site < sites and call.base <= NO_CALL and call.reverse | call.strand < 2
            and call.band < FRAGMENT_BANDS and call.start < START_SLOTS and call.copies
        ):
            raise ValueError("a call is out of range")
        add_call(<Tally*>&target[0] + call.site, call)
    return result
