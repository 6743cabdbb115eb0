"""What the kernels of learning hand to Python."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

cdef extern from *:
    int trailing_zeros "__builtin_ctzll"(unsigned long long) noexcept nogil

cdef enum:
    WEAK_MISMATCH = 4  # the kinds of witness in sites.py
    REFERENCE = 5
    CYCLE_PLACES = 8

cdef struct Call:
    int64_t site  # its number, until the sites have come, and then its key
    int64_t flow_cell  # a hash of its name; so wide that the record has no padding
    uint32_t tile
    uint16_t cells[5]  # of `find_cells`
    uint16_t group
    uint8_t stratum  # 1 if of good quality, plus 2 if it differs from the reference
    uint8_t rank  # one call in 2 ** n has a rank of at least n
    uint8_t witness  # what its own molecule added to the witnesses: see sites.py
    uint8_t mate_agrees  # the overlapping mate has a good call of the reference
    uint8_t change  # four times the reference's base, plus its own
    uint8_t strand  # the original one
    uint8_t others, depth  # steps of minor_alleles.py, once the sites have come

cdef struct Witnesses:
    int32_t molecules[REFERENCE + 1][2]  # the place of REFERENCE holds the count of all
    int32_t support[4]  # for each other base, Allele.molecules; -1 if they keep to one direction
    int64_t key

cdef struct Allele:  # a base other than the reference's, at one site
    int64_t key
    int32_t reference, base
    int32_t calls[2][2][2]  # by direction, original strand, and whether the quality is good
    int32_t contradicted[2][2]  # by the mate; by direction and quality
    int32_t confirmed[2][2]  # the mate has it too; good only if both are
    int32_t cycles[2 * CYCLE_PLACES]  # by direction, and stretches of eight cycles dealt in turn
    int32_t molecules[2]  # with a good call that no good mate contradicts, by original strand
    int32_t depth[2][2]  # as Site.calls
    int32_t hidden[2][2]
