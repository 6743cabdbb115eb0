# The pairs, strand and reference tests, as Meacham et al. published them. Part of _site_tests.pyx.


cdef inline int choose_as_published(SiteTests self, const Site* site, int32_t pairs) noexcept nogil:
    if self.mode == REFERENCE:
        return REFERENCE_TEST if site.calls[0] + site.calls[1] >= self.min_calls else UNTESTED
    if self.mode == PAIRS:
        return PAIR_TEST if pairs >= self.min_pairs else UNTESTED
    return CHI_SQUARE_TEST if min(site.calls[0], site.calls[1]) >= self.min_calls else UNTESTED


cdef int test_as_published(
    SiteTests self, const Site* site, const Call* calls, Evidence* evidence, int test
) except -1 nogil:
    """The run's error rate comes from the tested sites alone."""
    cdef int32_t pairs = site.pairs - evidence.left_out
    cdef int direction, context, sets_rate = UNTESTED if test == CHI_SQUARE_TEST else test
    for direction in range(2):
        context = frames[site.context].ending[direction]
        self.sums.calls[context] += pairs if self.mode == PAIRS else site.calls[direction]
        if sets_rate:
            self.sums.trials[context] += pairs if self.mode == PAIRS else site.calls[direction]
    if not evidence.has_mismatches:
        return 0
    # An error-pair has the reference's base in one mate, and a control has no variants.
    evidence.alleles = 1 << evidence.reference
    if self.mode == REFERENCE:
        evidence.variants = evidence.alleles
    self.add_errors(site, calls, evidence, sets_rate)
    cdef Candidate found
    if test == UNTESTED or not self.count_errors(site, calls, evidence, test, pairs, &found):
        return 0
    cdef int erring = found.reverse
    if test == CHI_SQUARE_TEST:
        found.log_p = log_chi_square_tail(
            found.errors[erring], found.trials[erring], found.errors[1 - erring], found.trials[1 - erring]
        )
    else:
        found.log_p = log_binomial_test(self, &found, site, calls)
    return self.keep(&found, site, calls, evidence)


cdef double log_binomial_test(
    SiteTests self, const Candidate* found, const Site* site, const Call* calls
) except 1 nogil:
    """NaN where it must wait for the run's error rate, which the quality null doesn't need."""
    if not self.by_quality:
        return NAN
    self.work.size = 0
    cdef double* chances = <double*>extend(&self.work, (2 * site.listed + 1) * sizeof(double))
    cdef double ours, theirs, expected = 0
    cdef int64_t trials = 0, errors = found.errors[0] + found.errors[1], index
    for index in range(site.listed):
        if calls[index].kind == TRIAL:
            if calls[index].quality == NO_QUALITY or calls[index].mate == NO_QUALITY:
                with gil:
                    raise DataError("some reads have no base qualities; --null quality needs them")
            ours = self.chance_of[calls[index].quality]
            theirs = self.chance_of[calls[index].mate] if found.test == PAIR_TEST else 0
            chances[trials] = ours * (1 - theirs) + theirs * (1 - ours)
            expected += chances[trials]
            trials += 1
    if errors <= expected:  # the tail is then a half or more
        return 0
    return poisson_binomial(errors, chances, trials, chances + trials)
