"""Bring BAM records and old quality scales into the one form that the kernels read."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np

from miscall.alignments.record cimport (
    NO_QUALITY, PAIRED, QC_FAILED, READ2, REVERSE, SECONDARY, SUPPLEMENTARY, UNMAPPED, Read, parse,
)
from miscall.overlaps._mates cimport QUALITY_OFFSET

cdef enum:
    HIGHEST_QUALITY = 93


cdef uint8_t* write_calls(const Read* read, uint8_t* out) noexcept nogil:
    """The last three lines of a FASTQ record, in the order of sequencing."""
    cdef bint reverse = read.flag & REVERSE
    cdef const char* letters = b"NACNGNNNTNNNNNNN"
    cdef uint8_t* qualities = out + read.length + 3
    cdef const uint8_t* stated = read.qualities
    cdef const uint8_t* packed = read.sequence
    cdef Py_ssize_t i, length = read.length
    if reverse:
        letters = b"NTGNCNNNANNNNNNN"
    for i in range((length + 1) // 2):
        out[2 * i], out[2 * i + 1] = letters[packed[i] >> 4], letters[packed[i] & 15]
    for i in range(length):
        qualities[i] = QUALITY_OFFSET + (
            0 if stated[i] == NO_QUALITY else min(stated[i], <uint8_t>HIGHEST_QUALITY)
        )
    for i in range(length // 2 if reverse else 0):
        out[i], out[length - 1 - i] = out[length - 1 - i], out[i]
        qualities[i], qualities[length - 1 - i] = qualities[length - 1 - i], qualities[i]
    memcpy(out + length, b"\n+\n", 3)
    qualities[length] = b"\n"
    return qualities + length + 1


def fastq_of_chunk(uint8_t[::1] chunk):
    """The primary, paired records as the text and fields of a batch.

    Also gives how many records are unpaired, and how many are aligned.
    """
    # A base takes 1.5 bytes in BAM and 2 in FASTQ, and a record's fixed part shrinks.
    cdef bytearray text = bytearray(len(chunk) * 4 // 3 + 16)
    fields = np.empty((len(chunk) // 36 + 1, 3), np.int64)
    cdef int64_t[:, ::1] rows = fields
    cdef uint8_t* start = text
    cdef uint8_t* out = start
    cdef Py_ssize_t offset = 0, count = 0, unpaired = 0, aligned = 0
    cdef Read read
    with nogil:
        while offset < len(chunk):
            parse(&chunk[offset], &read)
            offset += read.size
            aligned += not read.flag & UNMAPPED
            if read.flag & (SECONDARY | SUPPLEMENTARY):
                continue
            if not read.flag & PAIRED:
                unpaired += 1
                continue
            rows[count, 0], rows[count, 2] = out - start, read.length
            out[0] = b"@"
            memcpy(out + 1, read.name, read.name_length - 1)
            out += read.name_length
            memcpy(out, b" 1:N:0\n", 7)
            if read.flag & READ2:
                out[1] = b"2"
            if read.flag & QC_FAILED:
                out[3] = b"Y"
            rows[count, 1] = out + 7 - start
            out = write_calls(&read, out + 7)
            count += 1
    del text[out - start :]
    return text, fields[:count].copy(), unpaired, aligned


def to_phred33(uint8_t[::1] text, const int64_t[:, ::1] fields, const uint8_t[::1] to_phred):
    """Rewrite checked qualities in place, by a table of `formats.quality_scales`."""
    cdef Py_ssize_t row, at, first
    for row in range(len(fields)):
        first = fields[row, 1] + fields[row, 2] + 3
        for at in range(first, first + fields[row, 2]):
            text[at] = to_phred[text[at]] + QUALITY_OFFSET
