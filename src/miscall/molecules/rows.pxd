"""The records of this package. terms.py has the same names for Python."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t

cdef enum:
    OVERHANG = 160  # a clip, or the repeat in which an indel can slide, is followed so far
    COMMONEST = 4  # in place of a query's base
    FAR = 9999  # the distance to a molecule's end that is unknown

cdef enum:  # Molecule.marks
    CLIPPED = 1  # the aligner gave up on part of the read
    HAIRPIN = 2  # from here to its end, the read is the other strand of the reference nearby
    FITS_GAP = 4  # from here on, it reads as others do after their gap
    FITS_CLIP = 8  # or as others do in their clip
    PAST_MATE = 16  # the site lies beyond the start of its mate
    PRIMED = 32  # or under its own listed primer
    STRAY_MATE = 64  # unmapped, on another contig, or facing the wrong way
    RIVAL = 128  # the aligner found another place nearly as good
    OTHER_ALLELE = 256  # it shows neither the allele nor the reference

cdef struct Query:  # an allele without the bases that it shares with the reference
    int64_t key  # of the first base that it replaces, or of the one after an insertion
    int32_t bases  # where its own begin in the pool; for a substitution, the base itself
    int16_t removed, added

cdef struct Allele:  # its counts are of all molecules, whether or not they have rows
    int32_t query  # its index
    int32_t rows
    int32_t calls[2]  # by direction; a coin decides where both directions read the molecule alike
    int32_t depth[2]
    int32_t confirmed, contradicted  # by the other direction
    int32_t unsure  # reads under --min-mapq that show it
    int32_t tagged  # molecules that a UMI joined
    float quality, reference_quality
    int16_t length  # gained or lost
    uint8_t base
    uint8_t context[5]  # the reference from -2 to +2
    uint8_t unit, repeat  # the period and the length of the repeat in which an indel lies

cdef struct Molecule:
    float weight  # more than 1 where it stands for others, and less where it is one of several copies
    uint16_t marks
    uint16_t ends[2]  # bases from the site to its left and its right end
    uint8_t flanks[2]  # and to the ends of what was read, clips included
    int8_t calls[2]  # by direction: so many readings show the allele or, if negative, something else
    uint8_t quality[2]  # of the best of those
    uint8_t nearby[2]  # and of the bases beside it
    uint8_t strand  # the original one
    uint8_t mapq, read_length
    uint8_t misreads, mismatches  # poor and good differences that no other molecule has
    uint8_t linked  # clusters of differences that travel with the allele
