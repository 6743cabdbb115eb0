"""Turn a block's rows into the columns of a counts file."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t

cdef enum:
    FIELDS = 7  # of counts.SITE
    TILE_ROWS = 256  # rows that are turned at once, so that they stay in the fastest cache


def site_columns(const int32_t[:, ::1] rows, const uint8_t[::1] as_differences):
    """An array for each field, in the narrowest type that holds it. A first difference is 0."""
    cdef Py_ssize_t count = rows.shape[0], index, field, first
    wide = np.empty((FIELDS, count), np.int32)
    cdef int32_t[:, ::1] columns = wide
    cdef const int32_t* source
    cdef int32_t* column
    with nogil:
        for first in range((count + TILE_ROWS - 1) // TILE_ROWS):
            for field in range(FIELDS):
                source, column = &rows[0, field], &columns[field, 0]
                for index in range(first * TILE_ROWS, min((first + 1) * TILE_ROWS, count)):
                    column[index] = source[FIELDS * index]
    return [narrowed(columns[field], as_differences[field]) for field in range(FIELDS)]


cdef narrowed(int32_t[::1] column, bint as_differences):
    cdef Py_ssize_t count = column.shape[0], index
    cdef int32_t* values = &column[0]
    cdef int32_t signs = 0, sizes = 0
    with nogil:
        if as_differences:
            for index in range(count - 1):
                values[index] = values[index + 1] - values[index]
        for index in range(count - as_differences):
            signs |= values[index]
            sizes |= values[index] ^ values[index] >> 31
    kind = "u1" if 0 <= signs < 1 << 8 else "i1" if sizes < 1 << 7 else "<i2" if sizes < 1 << 15 else "<i4"
    narrow = np.zeros(count, kind)
    narrow[as_differences:] = np.asarray(column)[: count - as_differences]
    return narrow
