from libc.stdint cimport int64_t

cpdef double log_binomial_tail(int64_t k, int64_t n, double p) noexcept nogil
cpdef double log_fisher_tail(int64_t k1, int64_t n1, int64_t k2, int64_t n2) noexcept nogil
cpdef double log_chi_square_tail(int64_t k1, int64_t n1, int64_t k2, int64_t n2) noexcept nogil
cdef double poisson_binomial(int64_t k, const double* chances, int64_t n, double* work) noexcept nogil
