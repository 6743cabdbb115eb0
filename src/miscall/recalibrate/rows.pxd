"""What the kernels of learning hand to Python."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

cdef extern from *:
    int trailing_zeros "__builtin_ctzll"(unsigned long long) noexcept nogil

cdef enum:  # a witness: after the four bases that good calls may show in place of the reference's
    WEAK_MISMATCH = 4
    REFERENCE = 5

cdef struct Call:
    int64_t site  # its number, until the sites have come, and then its key
    uint32_t flow_cell  # a hash of its name
    uint32_t tile
    uint16_t cells[5]  # of `find_cells`
    uint16_t group
    int32_t depth  # the other molecules at its site, once the sites have come
    uint16_t others  # and those of them with a good call of its base
    uint8_t stratum  # 1 if of good quality, plus 2 if it differs from the reference
    uint8_t rank  # one call in 2 ** n has a rank of at least n
    uint8_t witness  # what its own molecule counts as
    uint8_t mate_agrees  # the overlapping mate has a good call of the reference
    uint8_t change  # four times the reference's base, plus its own
    uint8_t strand  # the original one

cdef struct Witnesses:
    int64_t key
    int32_t molecules[REFERENCE + 1]  # by witness
    int32_t calls[4]  # of each other base, poor or good
    uint8_t best[4]  # the highest quality among those
