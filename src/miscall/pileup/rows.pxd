"""What the walk hands over. A molecule's original strand is the direction of its first read."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

cdef enum:  # Event.kind
    SUBSTITUTION, INSERTED, DELETED
    RUN  # calls side by side, all with or all without a call by the mate
    CALL  # matching or not

cdef enum:  # Event.mate_base
    SAME_GAP = 5
    NO_GAP = 6  # the mate reads straight through
    NO_MATE = 7

cdef struct Site:  # all counts are 0 outside the ranges, and where the reference has an N
    int64_t key
    int32_t context  # the reference from -2 to +2, as five digits in base 5
    int32_t deleted  # reads that span the site with a deletion
    int32_t calls[2][2]  # by direction and original strand
    int32_t hidden[2][2]  # of those, one call of each overlapping pair, so molecules count once

cdef struct Event:
    int32_t site  # among the sites that are handed over next; an insertion lies before it
    int32_t length
    uint32_t molecule  # a hash of the read's name
    uint32_t bases  # the first 16 of an insertion, two bits each, from the lowest
    int32_t group  # a number in Part.groups
    uint16_t cycle  # from 0; the earliest, if there are several
    uint8_t kind, base, quality, mate_base, mate_quality
    uint8_t reverse, second_read, hidden
    uint8_t follows_mate  # its mate came first in the file
    uint8_t left, right  # aligned bases on either side, at most 255
    uint8_t next_quality  # of a CALL's next cycle
