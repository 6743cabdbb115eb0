"""The likelihood of an allele's molecules along a grid of amounts."""

import numpy as np

from libc.math cimport exp, log, log1p, sqrt
from libc.stdint cimport int64_t, uint8_t

cdef enum:
    LONGEST_GRID = 32
    BLOCK = 4  # amounts whose products grow together, in the processor's registers
    FACTORS_PER_LOG = 16  # more could overflow
    NEWTON_STEPS = 8

cdef double MOST_SHARE = 0.9999

cdef struct Pile:  # one allele
    Py_ssize_t rows
    const float* weights
    const double* slopes
    double lacking, reach


def log_likelihoods(
    const int64_t[::1] rows,
    const float[::1] weights,
    const double[::1] slopes,
    const double[::1] lacking,
    const double[::1] reach,
    const double[::1] grid,
    const uint8_t[::1] wanted,
):
    """For each wanted allele and each x of the grid: Σ weight log(1 + x slope) + lacking log(1 − x reach).

    Each allele has so many `rows`, end to end. A peak that is narrower than the grid's steps is
    scaled to hold its whole area, wherever it falls between them.
    """
    cdef Py_ssize_t allele, at, size = grid.shape[0], first = 0
    if size > LONGEST_GRID:
        raise ValueError("the grid is too long")
    result = np.zeros((size, rows.shape[0]))  # by columns, since NumPy is slow along short rows
    cdef double[:, ::1] columns = result
    cdef double[LONGEST_GRID] amounts, logs, spared
    cdef double spared_reach = -1
    cdef Pile pile
    with nogil:
        for at in range(LONGEST_GRID):
            amounts[at], spared[at] = grid[at] if at < size else 0, 0
        for allele in range(rows.shape[0]):
            pile = Pile(rows[allele], &weights[first], &slopes[first], lacking[allele], reach[allele])
            first += pile.rows
            if not wanted[allele]:
                continue
            if pile.lacking and pile.reach != spared_reach:
                spared_reach = pile.reach
                for at in range(size):
                    spared[at] = log(1 - min(amounts[at] * pile.reach, MOST_SHARE))
            for at in range(size):
                logs[at] = pile.lacking * spared[at]
            if add_showing(logs, amounts, size, &pile) > 8:
                keep_area(logs, amounts, size, &pile)
            for at in range(size):
                columns[at, allele] = logs[at]
    return result.T


cdef inline double add_showing(double* logs, const double* grid, Py_ssize_t size, const Pile* pile) noexcept nogil:
    """Rows of one weight share a logarithm. Returns the weight of those that speak for the allele."""
    cdef double[FACTORS_PER_LOG] slopes
    cdef double[BLOCK] products
    cdef double showing = 0, weight = 0
    cdef Py_ssize_t row = 0, factors, factor, block, at
    while row < pile.rows:
        factors, weight = 0, pile.weights[row]
        while row < pile.rows and factors < FACTORS_PER_LOG and pile.weights[row] == weight:
            slopes[factors] = pile.slopes[row]
            showing += weight * (slopes[factors] > 0)
            factors += slopes[factors] != 0
            row += 1
        for block in range((size + BLOCK - 1) // BLOCK if factors else 0):
            for at in range(BLOCK):
                products[at] = 1
            for factor in range(factors):
                for at in range(BLOCK):
                    products[at] *= 1 + grid[BLOCK * block + at] * slopes[factor]
            for at in range(min(BLOCK, size - BLOCK * block)):
                logs[BLOCK * block + at] += weight * log(products[at])
    return showing


cdef void keep_area(double* logs, const double* grid, Py_ssize_t size, const Pile* pile) noexcept nogil:
    """By Laplace's approximation. The log likelihood is concave, so Newton's method finds its peak."""
    cdef Py_ssize_t best = 0, at, row, _
    for at in range(size):
        best = at if logs[at] > logs[best] else best
    if best == 0 or best == size - 1:
        return
    cdef double x = grid[best], low = grid[best - 1], high = grid[best + 1], first = 0, second = 0, term
    for _ in range(NEWTON_STEPS):
        term = pile.reach / (1 - min(x * pile.reach, MOST_SHARE))
        first, second = -pile.lacking * term, pile.lacking * term * term
        for row in range(pile.rows):
            term = pile.slopes[row] / (1 + x * pile.slopes[row])
            first += pile.weights[row] * term
            second += pile.weights[row] * term * term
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
    cdef double peak = pile.lacking * log1p(-min(x * pile.reach, MOST_SHARE))
    cdef double[BLOCK] summit = [x, 0, 0, 0]
    add_showing(&peak, summit, 1, pile)
    # Amounts further off keep their own likelihood, which a second explanation may be built on.
    for at in range(best - 1, best + 2):
        total += exp(logs[at] - logs[best])
    term = peak + log(width) - logs[best] - log(total)
    for at in range(best - 1, best + 2):
        logs[at] += term
