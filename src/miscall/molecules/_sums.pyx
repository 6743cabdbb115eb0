"""Weighted sums over each allele's molecules, in one pass and without the GIL."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t

ctypedef fused Value:
    uint8_t
    float
    double


def totals(const int64_t[::1] rows, const float[::1] weights, values):
    """Each allele has so many `rows`, end to end."""
    if len(values) != len(weights):
        raise ValueError("each molecule needs one value")
    result = np.empty(rows.shape[0])
    if values.dtype == bool:
        add_up[uint8_t](rows, weights, np.ascontiguousarray(values).view(np.uint8), result)
    elif values.dtype == np.float32:
        add_up[float](rows, weights, np.ascontiguousarray(values), result)
    else:
        add_up[double](rows, weights, np.ascontiguousarray(values, np.float64), result)
    return result


cdef void add_up(
    const int64_t[::1] rows, const float[::1] weights, const Value[::1] values, double[::1] sums
) noexcept:
    cdef Py_ssize_t allele, row, first = 0
    cdef double total
    with nogil:
        for allele in range(rows.shape[0]):
            total = 0
            for row in range(first, first + rows[allele]):
                total += <double>weights[row] * values[row]
            sums[allele] = total
            first += rows[allele]
