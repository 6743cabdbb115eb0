"""Inline access to the BAM records of a chunk, whose sizes `_chunks.frame` has checked."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy

cdef enum:
    PAIRED = 0x1
    UNMAPPED = 0x4
    MATE_UNMAPPED = 0x8
    REVERSE = 0x10
    READ1 = 0x40
    READ2 = 0x80
    SECONDARY = 0x100
    QC_FAILED = 0x200
    DUPLICATE = 0x400
    SUPPLEMENTARY = 0x800

cdef enum:  # CIGAR operations
    MATCH, INSERTION, DELETION, INTRON, SOFT_CLIP, HARD_CLIP, PADDING, EQUAL, DIFFERENT

cdef enum:
    BASE_N = 4  # A, C, G and T are 0 to 3
    BASE_AS_REFERENCE = 5  # "=" in SEQ
    NO_QUALITY = 0xFF  # every quality of a read whose QUAL is "*"
    FIXED_SIZE = 36  # a record's bytes before its name

cdef enum SkipReason:  # as filters.SKIP_REASONS
    SKIP_UNMAPPED, SKIP_SECONDARY, SKIP_SUPPLEMENTARY, SKIP_QC_FAILED, SKIP_DUPLICATE
    SKIP_LOW_MAPQ, SKIP_NO_SEQUENCE, USED

cdef struct Filter:  # convert with `dataclasses.asdict(ReadFilter(...))`
    int min_mapq
    int min_baseq
    bint keep_duplicates

cdef struct Read:
    uint8_t* record
    Py_ssize_t size  # the next record is at `record + size`
    int32_t contig
    int32_t position
    int32_t length  # of SEQ
    int flag
    int mapq
    int name_length  # with the closing NUL
    int cigar_length
    uint8_t* name
    uint8_t* cigar
    uint8_t* sequence
    uint8_t* qualities
    uint8_t* tags

cdef struct Run:  # aligned bases without a gap; see `first_run`
    int64_t position
    int32_t offset  # in SEQ
    int32_t length
    int next_operation


cdef inline int32_t load_int32(const uint8_t* source) noexcept nogil:
    cdef int32_t value
    memcpy(&value, source, 4)
    return value


cdef inline uint16_t load_uint16(const uint8_t* source) noexcept nogil:
    cdef uint16_t value
    memcpy(&value, source, 2)
    return value


cdef inline void parse(uint8_t* record, Read* read) noexcept nogil:
    read.record = record
    read.size = <Py_ssize_t>load_int32(record) + 4
    read.contig = load_int32(record + 4)
    read.position = load_int32(record + 8)
    read.name_length = record[12]
    read.mapq = record[13]
    read.cigar_length = load_uint16(record + 16)
    read.flag = load_uint16(record + 18)
    read.length = load_int32(record + 20)
    read.name = record + FIXED_SIZE
    read.cigar = read.name + read.name_length
    read.sequence = read.cigar + 4 * read.cigar_length
    read.qualities = read.sequence + (<Py_ssize_t>read.length + 1) // 2
    read.tags = read.qualities + read.length


cdef inline SkipReason skip_reason(const Read* read, const Filter* rules) noexcept nogil:
    if read.flag & UNMAPPED or read.contig < 0 or read.position < 0:
        return SKIP_UNMAPPED
    if read.flag & SECONDARY:
        return SKIP_SECONDARY
    if read.flag & SUPPLEMENTARY:
        return SKIP_SUPPLEMENTARY
    if read.flag & QC_FAILED:
        return SKIP_QC_FAILED
    if read.flag & DUPLICATE and not rules.keep_duplicates:
        return SKIP_DUPLICATE
    if read.mapq < rules.min_mapq:
        return SKIP_LOW_MAPQ
    if read.length == 0 or read.cigar_length == 0:
        return SKIP_NO_SEQUENCE
    return USED


cdef inline int64_t genome_key(int32_t contig, int64_t position) noexcept nogil:
    """One number that sorts as coordinate order does; see regions.py."""
    if contig < 0:
        return <int64_t>0x7FFFFFFE << 32
    return (<int64_t>contig << 32) + (position if position > 0 else 0)


cdef inline int base_at(const Read* read, Py_ssize_t offset) noexcept nogil:
    """0 to 3, BASE_N or BASE_AS_REFERENCE, on the reference's strand."""
    cdef const char* codes = b"\5\0\1\4\2\4\4\4\3\4\4\4\4\4\4\4"
    return codes[(read.sequence[offset >> 1] >> (0 if offset & 1 else 4)) & 15]


cdef inline int spelled_base(const Read* read, Py_ssize_t offset, int reference) noexcept nogil:
    cdef int base = base_at(read, offset)
    return reference if base == BASE_AS_REFERENCE else base


cdef inline bint is_usable(const Read* read, int64_t offset, int reference, int least) noexcept nogil:
    cdef bint is_called = base_at(read, offset) != BASE_N or reference == BASE_N
    return is_called and read.qualities[offset] >= least


cdef inline bint has_ambiguous_bases(const Read* read) noexcept nogil:
    """Whether any code in SEQ has two bits set. It may say so wrongly for a read under 16 bases."""
    cdef uint64_t both = 0, word, ones = 0x1111111111111111ULL
    cdef Py_ssize_t index, size = (<Py_ssize_t>read.length + 1) >> 1
    for index in range(0, size if size >= 8 else 0, 8):
        memcpy(&word, read.sequence + min(index, size - 8), 8)
        both |= word & (word >> 1 & 7 * ones | word >> 2 & 3 * ones | word >> 3 & ones)
    return both != 0 or size < 8


cdef inline int operation(const Read* read, int index) noexcept nogil:
    return read.cigar[4 * index] & 15


cdef inline int32_t operation_length(const Read* read, int index) noexcept nogil:
    return <uint32_t>load_int32(read.cigar + 4 * index) >> 4


cdef inline bint is_aligned(int kind) noexcept nogil:
    return (1 << MATCH | 1 << EQUAL | 1 << DIFFERENT) >> kind & 1


cdef inline bint consumes_read(int kind) noexcept nogil:
    return is_aligned(kind) or kind == INSERTION or kind == SOFT_CLIP


cdef inline bint consumes_reference(int kind) noexcept nogil:
    return is_aligned(kind) or kind == DELETION or kind == INTRON


cdef inline int64_t reference_end(const Read* read) noexcept nogil:
    cdef int64_t end = read.position
    cdef int index
    for index in range(read.cigar_length):
        if consumes_reference(operation(read, index)):
            end += operation_length(read, index)
    return end


cdef inline int32_t clipped_cycles(const Read* read) noexcept nogil:
    """How many of the first cycles were hard-clipped."""
    cdef int index = read.cigar_length - 1 if read.flag & REVERSE else 0
    if read.cigar_length and operation(read, index) == HARD_CLIP:
        return operation_length(read, index)
    return 0


cdef inline int64_t cycle_at(const Read* read, int64_t offset) noexcept nogil:
    """The sequencing cycle, from 0, of a base of SEQ."""
    return clipped_cycles(read) + (read.length - 1 - offset if read.flag & REVERSE else offset)


cdef inline bint first_run(const Read* read, Run* run) noexcept nogil:
    """Walk the CIGAR: `more = first_run(read, &run)`, `while more: ...; more = next_run(...)`."""
    run.position = read.position
    run.offset = run.length = run.next_operation = 0
    return next_run(read, run)


cdef inline bint next_run(const Read* read, Run* run) noexcept nogil:
    cdef int kind
    cdef int32_t length
    run.position += run.length
    run.offset += run.length
    run.length = 0
    while run.next_operation < read.cigar_length:
        kind = operation(read, run.next_operation)
        length = operation_length(read, run.next_operation)
        run.next_operation += 1
        if is_aligned(kind):
            if length:
                run.length = length
                return True
        elif consumes_read(kind):
            run.offset += length
        elif consumes_reference(kind):
            run.position += length
    return False


cdef inline void aligned_ends(const Read* read, int32_t* first, int32_t* last) noexcept nogil:
    """The offsets in SEQ of the first and the last aligned base."""
    cdef Run run
    cdef bint more = first_run(read, &run)
    first[0] = last[0] = run.offset
    while more:
        last[0] = run.offset + run.length - 1
        more = next_run(read, &run)


cdef inline int value_size(uint8_t kind) noexcept nogil:
    if kind in b"AcC":
        return 1
    if kind in b"sS":
        return 2
    if kind in b"iIf":
        return 4
    return 8 if kind == b"d" else 0


cdef inline uint8_t* after_tag(uint8_t* tag, const uint8_t* end) noexcept nogil:
    """The byte after the tag that starts at `tag`, or NULL if it is damaged."""
    cdef int64_t size
    if end - tag < 4:
        return NULL
    if tag[2] in b"ZH":
        tag = <uint8_t*>memchr(tag + 3, 0, end - tag - 3)
        return tag + 1 if tag else NULL
    if tag[2] == b"B" and end - tag >= 8 and value_size(tag[3]):
        size = 5 + <int64_t>value_size(tag[3]) * <uint32_t>load_int32(tag + 4)
    else:
        size = value_size(tag[2])
    return tag + 3 + size if 0 < size <= end - tag - 3 else NULL


cdef inline uint8_t* find_tag(const Read* read, const char* name) noexcept nogil:
    """A whole tag's first byte (its type is at [2], its value from [3]), or NULL."""
    cdef uint8_t* tag = read.tags
    cdef uint8_t* following = after_tag(tag, read.record + read.size)
    while following:
        if tag[0] == name[0] and tag[1] == name[1]:
            return tag
        tag = following
        following = after_tag(tag, read.record + read.size)
    return NULL
