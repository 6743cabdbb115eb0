"""The likelihood of an allele's molecules along a grid of amounts."""

import numpy as np

from libc.math cimport exp, log, log1p, sqrt
from libc.stdint cimport int64_t, uint8_t

cdef enum:
    LONGEST_GRID = 32
    FACTORS_PER_LOG = 16  # more could overflow
    NEWTON_STEPS = 8

cdef double MOST_SHARE = 0.9999


def log_likelihoods(
    const int64_t[::1] firsts,
    const double[::1] weights,
    const double[::1] slopes,
    const double[::1] lacking,
    const double[::1] reach,
    const double[::1] grid,
    const uint8_t[::1] wanted,
):
    """For each wanted allele and each x of the grid: Σ weight log(1 + x slope) + lacking log(1 − x reach).

    The sum is over the allele's rows, from its `firsts` to the next one's. A peak that is narrower
    than the grid's steps is scaled to hold its whole area, wherever it falls between them.
    """
    cdef Py_ssize_t allele, row, at, size = grid.shape[0], factors
    result = np.zeros((wanted.shape[0], size))
    cdef double[:, ::1] logs = result
    cdef double[LONGEST_GRID] products
    cdef double showing
    cdef double* its
    with nogil:
        for allele in range(wanted.shape[0]):
            if not wanted[allele]:
                continue
            its, factors, showing = &logs[allele, 0], 0, 0
            for at in range(size):
                products[at] = 1
            for row in range(firsts[allele], firsts[allele + 1]):
                showing += weights[row] * (slopes[row] > 0)
                if weights[row] == 1:
                    factors += 1
                    for at in range(size):
                        products[at] *= 1 + grid[at] * slopes[row]
                elif slopes[row]:
                    for at in range(size):
                        its[at] += weights[row] * log(1 + grid[at] * slopes[row])
                if factors == FACTORS_PER_LOG or (factors and row + 1 == firsts[allele + 1]):
                    for at in range(size):
                        its[at] += log(products[at])
                        products[at] = 1
                    factors = 0
            for at in range(size if lacking[allele] else 0):
                its[at] += lacking[allele] * log(1 - min(grid[at] * reach[allele], MOST_SHARE))
            if showing > 8:
                row = firsts[allele]
                keep_area(its, grid, &weights[row], &slopes[row], firsts[allele + 1] - row, lacking[allele], reach[allele])
    return result


cdef void keep_area(
    double* logs, const double[::1] grid, const double* weights, const double* slopes, Py_ssize_t rows,
    double lacking, double reach,
) noexcept nogil:
    """By Laplace's approximation. The log likelihood is concave, so Newton's method finds its peak."""
    cdef Py_ssize_t size = grid.shape[0], best = 0, at, row, _
    for at in range(size):
        best = at if logs[at] > logs[best] else best
    if best == 0 or best == size - 1:
        return
    cdef double x = grid[best], low = grid[best - 1], high = grid[best + 1], first = 0, second = 0, term
    for _ in range(NEWTON_STEPS):
        term = reach / (1 - min(x * reach, MOST_SHARE))
        first, second = -lacking * term, lacking * term * term
        for row in range(rows):
            term = slopes[row] / (1 + x * slopes[row])
            first += weights[row] * term
            second += weights[row] * term * term
        if first * first < 1e-4 * second:
            break
        low, high = (x, high) if first > 0 else (low, x)
        x += first / second
        x = x if low < x < high else (low + high) / 2
    cdef double along = (x - grid[best - 1]) / (grid[best + 1] - grid[best - 1])
    cdef double step = (grid[best] - grid[best - 1]) * (1 - along) + (grid[best + 1] - grid[best]) * along
    cdef double width = sqrt(6.283185307 / second) / step, total = 0
    if not width < 1.2:
        return
    cdef double peak = lacking * log1p(-min(x * reach, MOST_SHARE))
    for row in range(rows):
        peak += weights[row] * log(1 + x * slopes[row])
    for at in range(size):
        total += exp(logs[at] - logs[best])
    term = peak + log(width) - logs[best] - log(total)
    for at in range(size):
        logs[at] += term
