"""The two reads of a pair as codes, on one strand and padded for whole vectors."""

from libc.stdint cimport int16_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from miscall.overlaps._lanes cimport (
    LANES, backwards, equal, halved, lanes, load, repeated, store,
)

cdef enum:
    LONGEST_READ = 1000  # Illumina's longest kit has 500 cycles for each read
    PADDING = 48  # the search reads two vectors and a 4-mer past either end
    ROOM = LONGEST_READ + 2 * PADDING
    N = 4  # A, C, G and T are 0 to 3
    QUALITY_OFFSET = 33

cdef enum Verdict:  # as search.Verdict
    OVERLAP, DOUBTFUL, GARBLED, APART, AMBIGUOUS, INDEL, TOO_LONG, FAILED_FILTER

cdef packed struct Overlap:  # as search.OVERLAP
    uint32_t tile
    int16_t fragment
    int16_t start
    int16_t stop
    uint8_t verdict

cdef struct Record:  # in a batch of FASTQ text
    const uint8_t* title  # after the "@"
    const uint8_t* letters
    const uint8_t* qualities
    const uint8_t* text_end
    int64_t length

cdef struct Strand:  # the read starts at PADDING
    uint8_t bases[ROOM]
    uint8_t qualities[ROOM]


cdef inline Record record_at(
    const uint8_t* text, Py_ssize_t size, const int64_t* fields
) noexcept nogil:
    cdef Record record
    record.title = text + fields[0] + 1
    record.letters = text + fields[1]
    record.length = fields[2]
    record.qualities = record.letters + record.length + 3
    record.text_end = text + size
    return record


cdef inline lanes _codes(lanes letters) noexcept nogil:
    cdef lanes upper = letters & repeated(0xDF)
    cdef lanes known = (
        equal(upper, repeated(b"A")) | equal(upper, repeated(b"C"))
        | equal(upper, repeated(b"G")) | equal(upper, repeated(b"T"))
    )
    cdef lanes code = halved(letters ^ halved(letters)) & repeated(3)
    return code & known | repeated(N) & ~known


cdef inline lanes complement(lanes codes) noexcept nogil:
    return codes ^ repeated(3) & ~equal(codes, repeated(N))


cdef inline void encode(const Record* record, int length, Strand* read) noexcept nogil:
    """The first `length` cycles. What stands after them has no meaning."""
    cdef const uint8_t* letters = record.letters
    cdef const uint8_t* qualities = record.qualities
    cdef int i
    if record.text_end - qualities < length + LANES:  # a whole vector would leave the text
        letters = <uint8_t*>memcpy(read.bases + PADDING, letters, length)
        qualities = <uint8_t*>memcpy(read.qualities + PADDING, qualities, length)
    for i in range(0, length, 16):
        store(read.bases + PADDING + i, _codes(load(letters + i)))
        store(read.qualities + PADDING + i, load(qualities + i) - repeated(QUALITY_OFFSET))


cdef inline void turn(const Strand* read, int length, Strand* turned) noexcept nogil:
    """The reverse complement of the first `length` cycles."""
    cdef int i, last = PADDING + length - LANES
    for i in range(0, length, 16):
        store(turned.bases + PADDING + i, complement(backwards(load(read.bases + last - i))))
        store(turned.qualities + PADDING + i, backwards(load(read.qualities + last - i)))
