"""Count what survey.py describes, read by read."""

from collections import Counter

import numpy as np

from libc.string cimport memchr

from miscall.alignments._buffer cimport release
from miscall.formats.read_names cimport tile_id
from miscall.formats.tile_sums cimport add_to_tile, tile_totals

from miscall.formats.read_names import tile_of
from miscall.formats.survey import Survey


cdef class Surveyor:
    def __init__(self):
        self.tiles = {}  # by their ids

    def __dealloc__(self):
        release(&self.bases.slots)
        release(&self.tile_no_calls.slots)

    def by_tile(self, sums):
        return +Counter({self.tiles[tile]: total for tile, total in sums.items()})

    @property
    def survey(self):
        reads = np.cumsum(np.array(self.lengths)[:, :0:-1], axis=1)[:, ::-1]
        return Survey(
            np.stack((reads, np.array(self.no_calls)[:, :-1], np.array(self.poly_g)[:, :-1])),
            self.by_tile(tile_totals(&self.bases)),
            self.by_tile(tile_totals(&self.tile_no_calls)),
        )

    def add_fastq(self, const uint8_t[::1] text, const int64_t[:, ::1] fields, int read, const int64_t[::1] fragments):
        """A batch of read 1 (0) or 2 (1). Returns the id of each one's tile."""
        cdef uint32_t[::1] tiles = np.empty(len(fields), np.uint32)
        cdef Py_ssize_t row
        cdef const uint8_t *title
        cdef const uint8_t *space
        cdef const uint8_t *letters
        with nogil:
            for row in range(len(fields)):
                title, letters = &text[fields[row, 0] + 1], &text[fields[row, 1]]
                space = <const uint8_t*>memchr(title, b" ", letters - title) or letters - 1
                # The Sequence Read Archive may keep the instrument's name after its own.
                tiles[row] = self.note_tile(title, space - title, fields[row, 2]) or self.note_tile(
                    space, letters - 1 - space, fields[row, 2]
                )
                self.add(tiles[row], read, letters, fields[row, 2], fragments[row])
        return np.asarray(tiles)

    cdef int64_t note_tile(self, const uint8_t* name, Py_ssize_t width, int bases) except -1 nogil:
        """Returns its id, or 0."""
        cdef uint32_t tile = tile_id(name, width)
        cdef Py_ssize_t known = self.bases.used
        add_to_tile(&self.bases, tile, bases)
        if self.bases.used > known:
            with gil:
                self.tiles[tile] = tile_of(name[:width])
        return tile

    cdef int add(self, uint32_t tile, int read, const uint8_t* letters, int length, int fragment) except -1 nogil:
        """`letters` are in the order read; NULL will do if they hold no N and don't end in Gs.

        Beyond the adapter Gs are normal, so `fragment` is the molecule's length, or 0 if unknown.
        """
        cdef int cycle
        self.lengths[read][min(length, SURVEYED_CYCLES)] += 1
        if not letters:
            return 0
        cycle = without_poly_g(letters, length)
        self.poly_g[read][min(cycle, SURVEYED_CYCLES)] += cycle < min(length, fragment or length)
        if memchr(letters, b"N", length):
            for cycle in range(length):
                if letters[cycle] == b"N":
                    self.no_calls[read][min(cycle, SURVEYED_CYCLES)] += 1
                    add_to_tile(&self.tile_no_calls, tile, 1)
        return 0
