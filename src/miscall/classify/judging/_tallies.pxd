"""The calls at an allele's site, and their sums. tallies.py explains the constants."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t

cdef enum:
    INDEL = 5  # in place of a query's base
    NO_CALL = 4  # in place of a call's base: the read is there, but doesn't span the repeat
    PLACES = 13
    FRAGMENT_BANDS = 7
    START_SLOTS = 32
    STRETCH = 8  # cycles; START_SLOTS of them span a read

cdef enum:  # Call.marks
    HAIRPIN = 1
    RECALIBRATED = 2  # the instrument's own qualities are lost
    IN_PRIMER_REACH = 4  # of either end of the fragment
    BESIDE_BREAK = 8  # the read has a long clip or gap close by
    HAS_PRIMERS = 16  # the user has listed them

cdef struct Query:
    int64_t key  # of the site, or of the base before an indel
    uint32_t bases  # inserted, as in an Event
    int16_t length  # gained or lost
    uint8_t slack  # where the allele changes bases too, its gap may lie so far to either side
    uint8_t base

# At an indel, three bases stand for the reference, the allele and any other length.
cdef struct Call:
    int32_t site
    uint32_t molecule
    uint8_t base, quality, next_quality, read_quality, mate_base, mate_quality
    uint8_t reverse, strand, hidden, follows_mate
    uint8_t left, right  # bases to the read's ends, clipped ones too, at most 255
    uint8_t band  # how near it is to an end of its fragment
    uint8_t start  # where the read's first cycle lies, modulo START_SLOTS
    uint8_t copies  # reads of the same fragment that show the same, itself included
    uint8_t marks

cdef struct Sums:  # by base, and then by direction or by place in the read
    int64_t calls[4][2]
    int64_t quality[4][2]
    int64_t trust[4][2]
    int64_t places[4][PLACES]
    int64_t early[2]  # by direction: calls within a primer's length of the read's start
    int64_t read_quality
    int64_t steps[2][3]  # by direction: powers 0 to 2 of quality minus next quality

cdef struct Tally:
    Sums every_read
    Sums kept_mates  # a coin puts one call of each overlapping pair here, and one in the next
    Sums hidden_mates
    int64_t independent[4]  # the sound molecules, each over its copies, in WHOLE_MOLECULE units
    int32_t query  # its index
    int32_t context[5]  # the reference from -2 to +2
    int32_t unit, repeat  # of an indel: the period and the length of the repeat that it lies in
    int32_t pairs[4][4]  # overlapping mates, by forward and reverse call
    int32_t witnessed[4][4]  # calls by their base and that of a mate of MATE_QUALITY
    int32_t confirmed[4]  # pairs in which both mates call this base, and as well
    int32_t good[4][2]  # by direction: good calls that no mate contradicts
    int32_t refuted[4][2]  # and those that one does
    int32_t molecules[2][FRAGMENT_BANDS]  # by original strand
    int32_t sound[4][2][FRAGMENT_BANDS]  # molecules that `is_sound` accepts
    int32_t starts[2][START_SLOTS]
    int32_t stretches[2][START_SLOTS]  # calls by their stretch of cycles
    int32_t hairpins[4]  # sound molecules with that mark
    int32_t in_primer_reach[4]
    int32_t last_cycles[4]
    int32_t beside_break[4]  # good calls only
    int32_t confident[4]  # calls of CONFIDENT_QUALITY that no mate contradicts
    int32_t confident_quality[4]  # the sum of theirs
    int32_t primed[4]  # calls under a listed primer, which count nowhere else
    int32_t across_gap[4]  # reads with a gap nearby that would show the base if laid straight
    int32_t in_clip[4]  # and clipped reads that would
    int32_t read_stretches  # the lengths of the reads, in stretches
    int32_t has_primers
    int32_t recalibrated
    int32_t has_reads


cdef bint is_sound(const Call* call) noexcept nogil
cdef void add_call(Tally* tally, const Call* call) noexcept nogil
