"""The regression's pass over the calls."""

import numpy as np

from libc.stdint cimport int32_t, uint8_t


def sum_by_cell(float[::1] part, const float[::1] other, const uint8_t[::1] wrong,
                const int32_t[::1] rows, const int32_t[::1] cells, Py_ssize_t size):
    """Observed errors, expected errors and information, for the `part` of each row's odds.

    `cells` is for all calls, and the other arrays are for the `rows`.
    """
    result = np.zeros((size, 3))
    cdef double[:, ::1] sums = result
    cdef double* cell
    cdef float odds, both, share, expected
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            odds = part[i] + other[i]
            both = part[i] / (odds * (1 + odds))
            share, expected = both * (1 + odds), both * odds
            cell = &sums[cells[rows[i]], 0]
            cell[0] += share * wrong[i]
            cell[1] += expected
            cell[2] += expected * both
    return result.T.copy()


def scale(float[::1] part, const float[::1] factors, const int32_t[::1] rows, const int32_t[::1] cells):
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            part[i] *= factors[cells[rows[i]]]
