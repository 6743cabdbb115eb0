"""Cut a stream of BAM bytes into checked records."""

from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t

from miscall.alignments.record cimport (
    DIFFERENT, FIXED_SIZE, UNMAPPED, Read, consumes_read, genome_key, load_int32,
    load_uint16, operation, operation_length, parse,
)

cdef Py_ssize_t MAX_RECORD_SIZE = 1 << 27


class BadRecord(Exception):
    """Its argument says what is wrong with the record after the last good one."""


def unset_bytes(Py_ssize_t size):
    """To be filled. Clearing them first would take as long as filling them."""
    return PyByteArray_FromStringAndSize(NULL, size)


cdef class Framer:
    """Finds the whole records whose genome keys are in [start_key, end_key)."""

    cdef int32_t contigs
    cdef bint check_order
    cdef int64_t start_key, end_key, last_key
    cdef readonly int64_t records
    cdef readonly bint finished  # a record at or past end_key was seen
    cdef readonly Py_ssize_t wanted  # the size of the record that the buffer cut

    def __init__(self, contigs, check_order, start_key, end_key):
        self.contigs = contigs
        self.check_order = check_order
        self.start_key = start_key
        self.end_key = end_key

    def frame(self, uint8_t[::1] buffer):
        """The offsets at which the wanted records begin and end."""
        cdef Py_ssize_t begin = 0, end = 0, size = buffer.shape[0]
        cdef const char* problem = NULL
        cdef int64_t key
        cdef Read read
        with nogil:
            self.wanted = 0
            while size - end >= FIXED_SIZE:
                problem = self.check_sizes(&buffer[end])
                if problem:
                    break
                if load_int32(&buffer[end]) > size - end - 4:
                    self.wanted = load_int32(&buffer[end]) + 4
                    break
                parse(&buffer[end], &read)
                key = genome_key(read.contig, read.position)
                problem = check_content(&read)
                if self.check_order and key < self.last_key:
                    problem = (
                        "is out of order, though the header claims coordinate order; "
                        "sort the file with `samtools sort`"
                    )
                self.finished = key >= self.end_key
                if problem or self.finished:
                    break
                self.last_key = key
                self.records += 1
                end += read.size
                if key < self.start_key:
                    begin = end
        if problem:
            raise BadRecord(problem.decode())
        return begin, end

    cdef const char* check_sizes(self, const uint8_t* record) noexcept nogil:
        cdef int64_t size = load_int32(record), length = load_int32(record + 20)
        cdef int64_t fields = record[12] + 4 * load_uint16(record + 16) + (length + 1) // 2 + length
        if length < 0 or record[12] == 0 or size < FIXED_SIZE - 4 + fields:
            return "is damaged: its fields don't fit its size"
        if size > MAX_RECORD_SIZE:
            return "is damaged, or past the limit of 128 MB"
        if not -1 <= load_int32(record + 4) < self.contigs:
            return "is on a contig that the header lacks"
        return NULL


cdef inline const char* check_content(const Read* read) noexcept nogil:
    cdef int64_t length = 0
    cdef int index
    for index in range(read.cigar_length):
        if operation(read, index) > DIFFERENT + 1:  # htslib also knows "B"
            return "has an unknown CIGAR operation"
        if consumes_read(operation(read, index)):
            length += operation_length(read, index)
    if read.cigar_length and read.length and length != read.length and not read.flag & UNMAPPED:
        return "has a CIGAR and a sequence of different lengths"
    return NULL
