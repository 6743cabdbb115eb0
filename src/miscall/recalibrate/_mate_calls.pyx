"""Sample the calls of unaligned pairs, where the mate has read the same base."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from miscall.alignments._buffer cimport Buffer, extend_with_zeros, release, take
from miscall.formats.read_names cimport tile_id
from miscall.overlaps._mates cimport GARBLED, Overlap
from miscall.recalibrate._covariates cimport NOT_A_BASE, UNUSABLE, CallBuffer, Calls, find_cells
from miscall.recalibrate.rows cimport Call, trailing_zeros

from miscall.formats.quality_scales import to_phred
from miscall.pileup import terms

cdef int GOOD_QUALITY = terms.GOOD_QUALITY
cdef enum:
    FLANK = 6  # bases on each side that name a site; more would too often hold an error


cdef class MateCalls:
    """Each sampled base pair gives two CALL rows in turn, which share their site and stratum.

    It is good if both calls are, and wrong if they disagree. `group` is the overlap's verdict.
    """

    cdef CallBuffer first, second
    cdef const uint8_t[::1] levels
    cdef uint64_t seed
    cdef Buffer rows
    cdef readonly int64_t pairs

    def __init__(self, levels, seed):
        self.first, self.second = CallBuffer(to_phred("phred33")), CallBuffer(to_phred("phred33"))
        self.second.calls.mate = 1
        self.levels, self.seed = levels, seed

    def __dealloc__(self):
        release(&self.rows)

    def sample(self, const uint8_t[::1] first_text, const int64_t[:, :] first_fields,
               const uint8_t[::1] second_text, const int64_t[:, :] second_fields,
               const Overlap[::1] overlaps):
        cdef Py_ssize_t row, length
        cdef const uint8_t* letters
        cdef uint32_t tile
        with nogil:
            for row in range(overlaps.shape[0]):
                if overlaps[row].verdict <= GARBLED:
                    letters, length = &first_text[first_fields[row, 1]], first_fields[row, 2]
                    self.first.load_text(letters, letters + length + 3, length)
                    letters, length = &second_text[second_fields[row, 1]], second_fields[row, 2]
                    self.second.load_text(letters, letters + length + 3, length)
                    letters = &first_text[first_fields[row, 0] + 1]
                    tile = tile_id(letters, first_fields[row, 1] - first_fields[row, 0] - 2)
                    self.compare(&overlaps[row], tile ^ overlaps[row].tile)
                self.pairs += 1
        return take(&self.rows)

    cdef int compare(self, const Overlap* overlap, uint32_t flow_cell) except -1 nogil:
        cdef const Calls* one = &self.first.calls
        cdef const Calls* two = &self.second.calls
        cdef uint64_t draw = ((self.seed << 40) + self.pairs + 1) * 0x9E3779B97F4A7C15ULL
        draw = (draw ^ draw >> 29) * 0xBF58476D1CE4E5B9ULL >> 24
        cdef uint64_t passed_over = (1ULL << min(self.levels[0], self.levels[1])) - 1
        cdef int cycle, facing, worse, stratum, rank, mate
        cdef bint differ
        cdef Call* call
        for cycle in range(overlap.start, overlap.stop):
            facing = overlap.fragment - 1 - cycle
            differ = one.base[cycle] + two.base[facing] != 3
            if not differ and (draw + cycle) & passed_over:
                continue
            worse = min(one.quality[cycle], two.quality[facing])
            stratum = (worse >= GOOD_QUALITY) + 2 * differ
            rank = trailing_zeros(draw + cycle | 1ULL << 32)
            if rank < self.levels[stratum] or worse <= UNUSABLE:
                continue
            if max(one.base[cycle], two.base[facing]) >= NOT_A_BASE:
                continue
            call = <Call*>extend_with_zeros(&self.rows, 2 * sizeof(Call))
            find_cells(one, cycle, call[0].cells)
            find_cells(two, facing, call[1].cells)
            call[0].site = call[1].site = site_of(one, cycle, two, facing)
            for mate in range(2):
                call[mate].tile, call[mate].flow_cell = overlap.tile, flow_cell
                call[mate].group, call[mate].stratum, call[mate].rank = overlap.verdict, stratum, rank
        return 0


cdef inline int64_t site_of(const Calls* one, int cycle, const Calls* two, int facing) noexcept nogil:
    """A hash of the flanks, each from the mate that reads it first, in either order."""
    cdef uint64_t first = bases_before(one, cycle), second = bases_before(two, facing)
    return (min(first, second) << 2 * FLANK | max(first, second)) * 0x9E3779B97F4A7C15ULL >> 24


cdef inline uint64_t bases_before(const Calls* calls, int cycle) noexcept nogil:
    cdef uint64_t packed = 0
    cdef int earlier
    for earlier in range(max(cycle - FLANK, 0), cycle):
        packed = packed << 2 | calls.base[earlier] & 3
    return packed
