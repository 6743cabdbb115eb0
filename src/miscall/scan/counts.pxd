"""The records of counts.py, for the kernels."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

cdef enum:
    TABLE_CYCLES = 1000
    CONTEXTS = 3125
    END_CYCLES = 10
    LIBRARIES = 16
    LONGEST_TABLED_UNIT = 4
    LONGEST_TABLED_REPEAT = 30
    GOOD_QUALITY = 20  # as pileup/terms.py

cdef enum:  # Call.kind
    MISMATCH, PAIRED_MISMATCH, TRIAL, GAINED, LOST, REPEAT

cdef struct Site:
    int32_t contig
    int32_t position
    int32_t context
    int32_t calls[2]
    int32_t pairs
    int32_t listed

cdef struct Call:
    uint16_t cycle
    uint8_t kind
    uint8_t base
    uint8_t reverse
    uint8_t second_read
    uint8_t quality
    uint8_t mate
    uint32_t tile
    uint8_t hairpin
    uint8_t length
    uint8_t unit
    uint8_t repeat


cdef inline int reference_base(const Site* site) noexcept nogil:
    return <uint32_t>site.context // 25 % 5
