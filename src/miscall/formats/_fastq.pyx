"""Check FASTQ records and rewrite them as four plain lines each."""

cimport cython
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcmp, memcpy

import numpy as np

cdef enum:
    UNFINISHED = 0
    FINISHED = 1


class Malformed(Exception):
    """Its arguments are the number of good records before the bad one, and the problem."""


@cython.final
cdef class _Parser:
    cdef const uint8_t* next
    cdef const uint8_t* end
    cdef const uint8_t* line
    cdef Py_ssize_t width  # of the line, without its ending
    cdef uint8_t* out
    cdef Py_ssize_t written, records
    cdef uint8_t lowest
    cdef bint final

    cdef bint read_line(self) noexcept:
        if self.next == self.end:
            return False
        cdef const uint8_t* stop = <const uint8_t*>memchr(self.next, b"\n", self.end - self.next)
        if stop == NULL and not self.final:
            return False
        self.line = self.next
        self.width = (stop if stop else self.end) - self.line
        self.next = stop + 1 if stop else self.end
        while self.width and self.line[self.width - 1] == b"\r":
            self.width -= 1
        return True

    cdef void trim_line(self) noexcept:
        while self.width and self.line[self.width - 1] in b" \t":
            self.width -= 1

    cdef void write(self, const void* text, Py_ssize_t size) noexcept:
        memcpy(self.out + self.written, text, size)
        self.written += size

    cdef bint line_within(self, uint8_t lowest, uint8_t highest) noexcept:
        cdef const uint8_t* line = self.line
        cdef uint8_t furthest = 0
        cdef Py_ssize_t i
        for i in range(self.width):
            furthest = max(furthest, <uint8_t>(line[i] - lowest))
        return furthest <= highest - lowest

    cdef int refuse(self, str problem) except -1:
        raise Malformed(self.records, problem)

    cdef int ran_out(self) except -1:
        return self.refuse("the file ends inside this record") if self.final else UNFINISHED

    cdef int read_record(self, int64_t* fields) except -1:
        while True:
            if not self.read_line():
                return UNFINISHED
            if not self.line_within(b" ", b" "):
                break
        if self.line[0] != b"@":
            self.refuse("expected a title line that starts with '@'")
        if memchr(self.line, b"\r", self.width):
            self.refuse("lines end in a bare carriage return; save it with Unix line endings")
        fields[0] = self.written
        self.write(self.line, self.width)
        self.write(b"\n", 1)
        fields[1] = self.written
        self.trim_line()
        if not self.read_bases(self.line, self.width):
            return self.ran_out()
        fields[2] = self.written - fields[1]
        self.write(b"\n+\n", 3)
        if not self.read_qualities(fields[2]):
            return self.ran_out()
        self.write(b"\n", 1)
        return FINISHED

    cdef int read_bases(self, const uint8_t* title, Py_ssize_t title_width) except -1:
        while self.read_line():
            self.trim_line()
            if self.width and self.line[0] == b"+":
                if self.width > 1 and (
                    self.width != title_width or memcmp(self.line + 1, title + 1, self.width - 1)
                ):
                    self.refuse("the title after '+' differs from the one after '@'")
                return FINISHED
            if self.width and self.line[0] == b"@":
                self.refuse("a new title comes before the '+' line")
            if not self.line_within(b"*", b"z"):
                self.refuse("the sequence holds a character that is no base")
            self.write(self.line, self.width)
        return UNFINISHED

    cdef int read_qualities(self, Py_ssize_t bases) except -1:
        cdef Py_ssize_t found = 0
        while found < bases:
            if not self.read_line():
                return UNFINISHED
            self.trim_line()
            if found + self.width > bases or self.width == 0:
                self.refuse(f"there are {bases} bases but {found or self.width} qualities")
            if not self.line_within(self.lowest, b"~"):
                self.refuse(f"a quality is outside this scale's range, {chr(self.lowest)} to ~")
            self.write(self.line, self.width)
            found += self.width
        return FINISHED


def parse(bytes text not None, uint8_t lowest_quality, bint final):
    """The whole records at the start of `text`, their fields, and the bytes of `text` used.

    A row of the fields holds the offsets of the title and of the bases, and the number of bases.
    """
    # The shortest record, "@\n+\n", gains two empty lines.
    cdef bytearray plain = PyByteArray_FromStringAndSize(NULL, len(text) * 3 // 2 + 8)
    fields = np.empty((len(text) // 4 + 2, 3), np.int64)
    cdef int64_t[:, ::1] rows = fields
    cdef const uint8_t* start = text
    cdef Py_ssize_t used = 0, size = 0
    cdef _Parser parser = _Parser()
    parser.next, parser.end, parser.out = start, start + len(text), plain
    parser.lowest, parser.final = lowest_quality, final
    while parser.read_record(&rows[parser.records, 0]):
        parser.records += 1
        used, size = parser.next - start, parser.written
    del plain[size:]
    return plain, fields[: parser.records].copy(), used


cdef Py_ssize_t name_width(const uint8_t* title) noexcept:
    cdef Py_ssize_t width = 0
    while title[width] > b" ":
        width += 1
    return width


cdef Py_ssize_t stem_width(const uint8_t* title) noexcept:
    """Of the name without "/1" or "/2", or the ".1" or ".2" of the Sequence Read Archive."""
    cdef Py_ssize_t width = name_width(title)
    if width > 2 and title[width - 1] in b"123":
        if title[width - 2] == b"/" or title[width - 2] == b"." and memchr(title, b".", width - 2):
            return width - 2
    return width


def second_mates(const uint8_t[::1] text, const int64_t[:, :] fields):
    """1 for each record whose title marks it as read 2, as "name/2" or "name 2:N:..." do."""
    marks = np.zeros(len(fields), np.uint8)
    cdef uint8_t[::1] second = marks
    cdef const uint8_t* title
    cdef const uint8_t* after
    cdef Py_ssize_t i
    for i in range(len(fields)):
        title = &text[fields[i, 0]]
        after = title + name_width(title)
        second[i] = (after - title > 2 and memcmp(after - 2, b"/2", 2) == 0) or (
            after[0] != b"\n" and after[1] == b"2" and after[2] == b":" and after[3] in b"NY"
        )
    return marks


def first_unpaired(const uint8_t[::1] text, const int64_t[:, :] fields,
                   const uint8_t[::1] mate_text, const int64_t[:, :] mate_fields):
    """The first row at which the two names differ, or -1."""
    cdef const uint8_t* title
    cdef const uint8_t* mate_title
    cdef const uint8_t* space
    cdef Py_ssize_t i, width
    for i in range(min(len(fields), len(mate_fields))):
        title, mate_title = &text[fields[i, 0]], &mate_text[mate_fields[i, 0]]
        width = fields[i, 1] - fields[i, 0] - 1
        space = <const uint8_t*>memchr(title, b" ", width)
        width = space - title if space else width
        # Most mates have the very same name, which needs no look at each letter.
        if width < mate_fields[i, 1] - mate_fields[i, 0]:
            if memcmp(title, mate_title, width + 1) == 0:
                continue
        width = stem_width(title)
        if width != stem_width(mate_title) or memcmp(title, mate_title, width):
            return i
    return -1
