"""Natural logs of tail probabilities. They stay finite where the probabilities underflow."""

import numpy as np

from libc.math cimport INFINITY, M_PI, erfc, exp, lgamma, log, log1p, sqrt
from libc.stdint cimport int64_t

cdef double NEGLIGIBLE = 1e-18


cdef inline double log_choose(double n, double k) noexcept nogil:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


cpdef double log_binomial_tail(int64_t k, int64_t n, double p) noexcept nogil:
    """P(K >= k) in n trials."""
    if k <= 0 or (p >= 1 and k <= n):
        return 0
    if k > n or p <= 0:
        return -INFINITY
    # The terms fall only away from the mean, so below it sum the other tail.
    if k <= n * p:
        return log1p(-exp(falling_binomial(n - k + 1, n, 1 - p)))
    return falling_binomial(k, n, p)


cdef double falling_binomial(int64_t k, int64_t n, double p) noexcept nogil:
    cdef double term = 1, total = 1
    cdef int64_t count = k
    while count < n and term > NEGLIGIBLE * total:
        term *= (n - count) * p / ((count + 1) * (1 - p))
        total += term
        count += 1
    total = log(total) + log_choose(n, k) + k * log(p)
    return total + (n - k) * log1p(-p) if k < n else total


def log_binomial_tails(k, n, p):
    """`log_binomial_tail` over arrays that broadcast."""
    k, n, p = np.broadcast_arrays(k, n, p)
    cdef const int64_t[::1] successes = k.astype(np.int64).ravel()
    cdef const int64_t[::1] trials = n.astype(np.int64).ravel()
    cdef const double[::1] chance = p.astype(np.float64).ravel()
    tails = np.empty(k.size)
    cdef double[::1] out = tails
    cdef Py_ssize_t index
    with nogil:
        for index in range(out.shape[0]):
            out[index] = log_binomial_tail(successes[index], trials[index], chance[index])
    return tails.reshape(k.shape)


cpdef double log_fisher_tail(int64_t k1, int64_t n1, int64_t k2, int64_t n2) noexcept nogil:
    """Fisher's exact test, one-sided, that k1 of n1 is a larger share than k2 of n2."""
    if k1 == 0 or k2 == n2:
        return 0
    if <double>k1 * n2 < <double>k2 * n1:
        return log1p(-exp(falling_hypergeometric(k2 + 1, n2, k1 - 1, n1)))
    return falling_hypergeometric(k1, n1, k2, n2)


cdef double falling_hypergeometric(double k1, double n1, double k2, double n2) noexcept nogil:
    cdef double first = log_choose(n1, k1) + log_choose(n2, k2) - log_choose(n1 + n2, k1 + k2)
    cdef double term = 1, total = 1
    while k1 < n1 and k2 > 0 and term > NEGLIGIBLE * total:
        term *= (n1 - k1) * k2 / ((k1 + 1) * (n2 - k2 + 1))
        total += term
        k1 += 1
        k2 -= 1
    return min(first + log(total), 0)


cpdef double log_chi_square_tail(int64_t k1, int64_t n1, int64_t k2, int64_t n2) noexcept nogil:
    """Pearson's test of k1 of n1 against k2 of n2, without continuity correction."""
    cdef double k = k1 + k2, n = n1 + n2, cross = <double>k1 * n2 - <double>k2 * n1
    if cross == 0:
        return 0
    cdef double half = n * cross * cross / (k * (n - k) * n1 * n2) / 2
    if half < 600:
        return log(erfc(sqrt(half)))
    return -half - log(sqrt(M_PI * half)) + log1p((0.75 / half - 0.5) / half)


def log_poisson_binomial_tail(int64_t k, chances):
    """P(K >= k), where each trial has its own chance."""
    cdef const double[::1] p = np.append(np.asarray(chances, dtype=np.float64), 0)
    cdef double[::1] work = np.empty(p.shape[0])
    return poisson_binomial(k, &p[0], p.shape[0] - 1, &work[0])


cdef double poisson_binomial(int64_t k, const double* chances, int64_t n, double* work) noexcept nogil:
    """Chances lie strictly between 0 and 1; `work` has room for n + 1 values.

    The odds are first scaled until k is a typical count. The usual recursion then can't
    underflow, and need only follow the few counts near the mean.
    """
    if k <= 0 or k > n:
        return 0 if k <= 0 else -INFINITY
    cdef double tilt = tilt_toward(k - 0.5, chances, n), log_scale = 0, norm, chance, total = 0
    cdef int64_t low = 0, high = 0, trial, count
    work[0] = 1
    for trial in range(n):
        norm = 1 + chances[trial] * (tilt - 1)
        chance = chances[trial] * tilt / norm
        log_scale += log(norm)
        high += 1
        work[high] = 0
        for count in range(high, low, -1):
            work[count] += (work[count - 1] - work[count]) * chance
        work[low] *= 1 - chance
        low += work[low] < NEGLIGIBLE
        high -= work[high] < NEGLIGIBLE
    for count in range(high, k - 1, -1):
        total = total / tilt + (work[count] if count >= low else 0)
    return min(log(total) + log_scale - k * log(tilt), 0)


cdef double tilt_toward(double mean, const double* chances, int64_t n) noexcept nogil:
    """The factor on the odds, at least 1, that gives about this mean count."""
    cdef double low = 0, high = 128, tilt = 1, expected
    cdef int64_t trial
    while high - low > 0.1 / sqrt(mean + 1):
        tilt = exp((low + high) / 2)
        expected = 0
        for trial in range(n):
            expected += chances[trial] * tilt / (1 + chances[trial] * (tilt - 1))
        if expected < mean:
            low = (low + high) / 2
        else:
            high = (low + high) / 2
    return exp(low)
