"""Weighted sums over each allele's molecules, in one pass and without the GIL.

Each allele has so many `rows`, end to end.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t

ctypedef fused Value:
    uint8_t
    float
    double


def totals(rows, weights, values):
    result = np.empty(len(rows))
    _totals(rows, weights, _as_value(values, len(weights)), result)
    return result


def moments(rows, weights, values, wanted):
    """The totals of the values and of their squares. 0 where they aren't wanted."""
    result = np.zeros((2, len(rows)))
    _moments(rows, weights, _as_value(values, len(weights)), wanted, result)
    return result


cdef _as_value(values, count):
    if len(values) != count:
        raise ValueError("each molecule needs one value")
    values = np.ascontiguousarray(values)
    if values.dtype == bool:
        return values.view(np.uint8)
    return values if values.dtype == np.float32 else values.astype(float, copy=False)


def _totals(const int64_t[::1] rows, const float[::1] weights, const Value[::1] values, double[::1] sums):
    cdef Py_ssize_t allele, row, first = 0
    cdef double total
    with nogil:
        for allele in range(rows.shape[0]):
            total = 0
            for row in range(first, first + rows[allele]):
                total += <double>weights[row] * values[row]
            sums[allele] = total
            first += rows[allele]


def _moments(
    const int64_t[::1] rows, const float[::1] weights, const Value[::1] values, const uint8_t[::1] wanted,
    double[:, ::1] sums,
):
    cdef Py_ssize_t allele, row, first = 0
    cdef double total, squares, value
    with nogil:
        for allele in range(rows.shape[0]):
            total = squares = 0
            for row in range(first, first + rows[allele] * wanted[allele]):
                value = <double>weights[row] * values[row]
                total += value
                squares += value * values[row]
            sums[0, allele], sums[1, allele] = total, squares
            first += rows[allele]
