"""Give the records of the first release the marks that it didn't write."""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from miscall.alignments.record cimport Read, find_tag, parse
from miscall.pileup.old_qualities cimport UNTOUCHED, append_mark, find_old_qualities, has_qualities


def with_marks(uint8_t[::1] chunk, bint all_changed):
    """A new chunk. If `all_changed`, a record without old qualities has lost them."""
    cdef bytearray result = bytearray(2 * len(chunk))
    cdef uint8_t* out = result
    cdef uint8_t* tag
    cdef uint8_t* second
    cdef Py_ssize_t taken = 0, given = 0
    cdef Read read
    with nogil:
        while taken < chunk.shape[0]:
            parse(&chunk[taken], &read)
            taken += read.size
            parse(<uint8_t*>memcpy(out + given, read.record, read.size), &read)
            if has_qualities(&read) and find_old_qualities(&read).past == UNTOUCHED:
                tag, second = find_tag(&read, b"OQ"), find_tag(&read, b"yq")
                if tag or all_changed:
                    append_mark(&read, second if tag and second and second[2] == b"Z" else tag)
            given += read.size
    del result[given:]
    return result
