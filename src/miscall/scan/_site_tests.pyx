"""Choose each site's test, add it to the run's totals, and keep it if it could be significant."""

from collections import Counter

import numpy as np

cimport cython
from libc.math cimport M_LN2, NAN, log, pow
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport abs
from libc.string cimport memcpy, memset

from miscall.alignments.record cimport NO_QUALITY
from miscall.alignments._buffer cimport Buffer, extend, release, take
from miscall.pileup.rows cimport NO_GAP, SAME_GAP
from miscall.scan.counts cimport *
from miscall.formats.tile_sums cimport TileSums, add_to_tile, tile_totals
from miscall.stats._tails cimport log_chi_square_tail, log_fisher_tail, poisson_binomial

from miscall.errors import DataError
from miscall.scan import contexts
from miscall.scan.counts import CALL, SITE, Block
from miscall.scan.settings import MODES
from miscall.scan.totals import CANDIDATE, PROPORTION_BINS, ErrorTotals, SiteTotals

cdef enum:  # as settings.MODES
    AUTO, PAIRS, STRAND, REFERENCE

cdef enum:  # as totals.TESTS
    UNTESTED, PAIR_TEST, CHI_SQUARE_TEST, FISHER_TEST, REFERENCE_TEST

# A base is a real allele if this share of the pairs that show it show it twice ...
cdef double AGREEING_SHARE = 0.2
# ... or, where pairs don't tell, if this share of the calls in each direction are that base.
cdef double VARIANT_SHARE = 0.05
cdef int MIN_WRONG_CALLS = 2
# Where each direction has this many calls for a pair, the strand test may see what pairs can't ...
cdef int CALLS_PER_PAIR = 3
# ... unless they should have shown this many of its errors, and show none.
cdef int TELLING_PAIRS = 5

cdef struct Evidence:
    int reference
    int alleles  # a bit for the reference base and for each base that mates agree on
    int variants  # likewise, and for the bases that both directions show
    int32_t mismatches[2][4]  # by direction and base
    int32_t disagreeing[4]  # pairs in which only one mate shows the base
    int32_t agreeing[4]
    int32_t hairpins[4]
    uint8_t strands[4]  # a bit for each original strand that shows the base
    bint good, at_ends  # whether any mismatch is
    bint has_mismatches, has_indels  # the latter also for a repeat
    int32_t snp_pairs
    int32_t error_pairs
    int32_t left_out  # pairs of two different non-reference calls

cdef struct Candidate:
    double log_p
    int32_t contig
    int32_t position
    int32_t context
    int32_t test
    int32_t trials[2]
    int32_t errors[2]
    int32_t reverse
    int32_t base
    int32_t listed


cdef const uint8_t* address(rows) except? NULL:
    cdef const uint8_t[::1] view = rows.view(np.uint8)
    return &view[0]


cdef inline void weigh(const Site* site, const Call* calls, Evidence* evidence) noexcept nogil:
    cdef int32_t* agreeing = evidence.agreeing
    cdef int32_t* disagreeing = evidence.disagreeing
    cdef int index, base
    cdef const Call* call
    memset(evidence, 0, sizeof(Evidence))
    evidence.reference = reference_base(site)
    for index in range(site.listed):
        call = &calls[index]
        if call.kind == MISMATCH:
            evidence.mismatches[call.reverse][call.base] += 1
            evidence.hairpins[call.base] += call.hairpin
            evidence.strands[call.base] |= 1 << (call.reverse ^ call.second_read)
            evidence.good |= call.quality >= GOOD_QUALITY
            evidence.at_ends |= call.cycle < END_CYCLES or call.length > 0
            evidence.has_mismatches = True
        elif call.kind > TRIAL:
            evidence.has_indels = True
        elif call.kind == PAIRED_MISMATCH:
            # A pair with two mismatches is listed twice; its reverse read stands for it.
            if call.mate == call.base:
                agreeing[call.base] += call.reverse
                evidence.snp_pairs += call.reverse
            else:
                disagreeing[call.base] += 1
                evidence.error_pairs += call.mate == evidence.reference
                evidence.left_out += call.reverse * (call.mate != evidence.reference)
    evidence.alleles = evidence.variants = 1 << evidence.reference
    for base in range(4 * (site.listed > 1)):
        if agreeing[base] and agreeing[base] >= AGREEING_SHARE * (agreeing[base] + disagreeing[base]):
            evidence.alleles |= 1 << base
            evidence.variants |= 1 << base
        elif (
            evidence.mismatches[0][base] + evidence.mismatches[1][base] > max(disagreeing[base], 1)
            and evidence.mismatches[0][base] >= VARIANT_SHARE * site.calls[0]
            and evidence.mismatches[1][base] >= VARIANT_SHARE * site.calls[1]
        ):
            evidence.variants |= 1 << base


cdef inline bint contradicts_mate(const Call* call, const Evidence* evidence) noexcept nogil:
    return evidence.alleles >> call.mate & 1 and not evidence.alleles >> call.base & 1


include "error_tally.pxi"


@cython.final
cdef class SiteTests:
    cdef int mode, min_pairs, min_calls, bins
    cdef bint by_quality
    cdef double log_alpha, min_fold, min_rate
    cdef double chance_of[256]
    cdef object counted
    cdef readonly ErrorTally tally
    cdef int64_t tested[CONTEXTS]
    cdef int64_t[::1] tests, second_tests, pair_kinds, proportions, quality_errors, failures
    cdef int64_t[:, ::1] calls, trials, errors, cycle_errors
    cdef Buffer candidates, wrong_calls, depths, work, busy, indel_sites, indel_calls

    def __init__(self, settings):
        self.mode = MODES.index(settings.mode)
        self.by_quality = settings.null == "quality"
        self.min_pairs, self.min_calls = settings.min_pairs, settings.min_calls
        self.min_fold, self.min_rate = settings.min_fold, settings.min_rate
        self.log_alpha = log(settings.alpha)
        self.bins = PROPORTION_BINS
        for quality in range(256):
            self.chance_of[quality] = min(pow(10, -quality / 10.0), 0.75)
        self.tally = ErrorTally()
        totals = self.counted = SiteTotals()
        self.tests, self.pair_kinds = totals.tests, totals.pair_kinds
        self.calls, self.errors = totals.calls, totals.errors
        self.trials, self.failures = totals.trials, totals.failures
        self.proportions, self.cycle_errors = totals.proportions, totals.cycle_errors
        self.quality_errors, self.second_tests = totals.quality_errors, totals.second_tests

    def __dealloc__(self):
        release(&self.candidates)
        release(&self.wrong_calls)
        release(&self.depths)
        release(&self.work)
        release(&self.busy)
        release(&self.indel_sites)
        release(&self.indel_calls)

    @property
    def totals(self):
        totals = self.counted
        totals.sites[:] = np.asarray(<int64_t[:CONTEXTS]>self.tested)[:, None]
        by_context = np.asarray(<int64_t[:CONTEXTS, :3]>&self.tally.sums.context_calls[0][0])
        if self.mode != PAIRS:
            totals.calls[:] = by_context[:, :2]
        # The paper's rate comes from the tested sites. In auto mode there may be too few of them.
        if self.mode == AUTO:
            totals.trials[:] = by_context[:, 2:]
        return totals

    def screen(self, block):
        """Returns how many bytes now wait for `take_candidates`."""
        cdef const Site* sites = <const Site*>address(block.sites)
        cdef const Call* calls = <const Call*>address(block.calls)
        cdef Py_ssize_t index, count = len(block.sites)
        cdef int32_t* busy = <int32_t*>extend(&self.busy, 4 * count)
        with nogil:
            for index in range(self.add_plain_sites(sites, count, busy)):
                self.add_site(&sites[busy[index]], calls)
                calls += sites[busy[index]].listed
        self.busy.size = 0
        return self.depths.size + self.wrong_calls.size + self.candidates.size + self.indel_calls.size

    def take_candidates(self):
        """Two blocks. One has CANDIDATE rows, which list the wrong calls of their erring direction.

        The other has the sites where indels recur, with those.
        """
        self.counted.add_depths(np.frombuffer(take(&self.depths), np.int32))
        return (
            Block(np.frombuffer(take(&self.candidates), CANDIDATE), np.frombuffer(take(&self.wrong_calls), CALL)),
            Block(np.frombuffer(take(&self.indel_sites), SITE), np.frombuffer(take(&self.indel_calls), CALL)),
        )

    def describe(self, block):
        """For each site: whether it is tested, its variants' bits, and its mismatches."""
        cdef const Site* sites = <const Site*>address(block.sites)
        cdef const Call* calls = <const Call*>address(block.calls)
        cdef Py_ssize_t index, count = len(block.sites)
        cdef uint8_t[::1] tested = np.empty(count, np.uint8), variants = np.empty(count, np.uint8)
        cdef int32_t[:, :, ::1] mismatches = np.empty((count, 2, 4), np.int32)
        cdef Evidence evidence
        cdef int cell
        for index in range(count):
            weigh(&sites[index], calls, &evidence)
            calls += sites[index].listed
            tested[index] = self.choose_test(&sites[index], evidence.left_out) != UNTESTED
            variants[index] = evidence.variants
            for cell in range(8):
                mismatches[index, cell // 4, cell % 4] = evidence.mismatches[cell // 4][cell % 4]
        return np.asarray(tested).view(bool), np.asarray(variants), np.asarray(mismatches)

    cdef inline int choose_test(self, const Site* site, int32_t left_out) noexcept nogil:
        if self.mode == REFERENCE:
            return REFERENCE_TEST if site.calls[0] + site.calls[1] >= self.min_calls else UNTESTED
        if self.mode != STRAND and site.pairs - left_out >= self.min_pairs:
            return PAIR_TEST
        if self.mode == PAIRS or min(site.calls[0], site.calls[1]) < self.min_calls:
            return UNTESTED
        return FISHER_TEST if self.mode == AUTO else CHI_SQUARE_TEST

    cdef Py_ssize_t add_plain_sites(self, const Site* sites, Py_ssize_t count, int32_t* busy) noexcept nogil:
        """Sum the depths without a branch. Lists the sites that need more, and returns their number."""
        cdef Py_ssize_t index, listed = 0
        cdef int64_t deep_calls = 0, deep_pairs = 0, pairs = 0, tested = 0, is_deep, is_busy, is_tested
        cdef int32_t least_calls = self.min_calls, least_pairs = self.min_pairs if self.mode == AUTO else 0
        cdef int64_t* sums
        cdef Tally* tally = &self.tally.sums
        cdef Site site
        for index in range(count):
            site = sites[index]
            sums = tally.context_calls[site.context]
            sums[0] += site.calls[0]
            sums[1] += site.calls[1]
            sums[2] += site.pairs
            pairs += site.pairs
            is_deep = molecules_at(&site) >= DEEP
            deep_calls += -is_deep & (site.calls[0] + site.calls[1])
            deep_pairs += -is_deep & site.pairs
            is_busy = (site.listed > 0) | (site.pairs >= least_pairs)
            is_tested = (min(site.calls[0], site.calls[1]) >= least_calls) & ~is_busy
            self.tested[site.context] += is_tested
            tested += is_tested
            busy[listed] = index
            listed += is_busy
        tally.deep[0] += deep_calls
        tally.deep[1] += deep_pairs
        self.pair_kinds[0] += pairs
        self.tests[FISHER_TEST] += tested
        self.tests[UNTESTED] += count - listed - tested
        return listed

    cdef inline int add_site(self, const Site* site, const Call* calls) except -1 nogil:
        cdef Evidence evidence
        weigh(site, calls, &evidence)
        cdef int test = self.choose_test(site, evidence.left_out), direction
        cdef int32_t pairs = site.pairs if self.mode == AUTO else site.pairs - evidence.left_out
        cdef bint sets_rate = self.mode == AUTO or test == PAIR_TEST or test == REFERENCE_TEST
        cdef bint also_by_strand = (
            self.mode == AUTO
            and test == PAIR_TEST
            and min(site.calls[0], site.calls[1]) >= max(CALLS_PER_PAIR * pairs, self.min_calls)
        )
        self.tests[test] += 1
        self.second_tests[0] += also_by_strand
        self.pair_kinds[0] -= evidence.left_out
        self.tested[site.context] += test != UNTESTED
        for direction in range(2 * (self.mode != AUTO)):
            self.calls[site.context, direction] += pairs
            if sets_rate:
                self.trials[site.context, direction] += (
                    site.calls[direction] if self.mode == REFERENCE else pairs
                )
        cdef int32_t trials = pairs if test == PAIR_TEST else site.calls[0] + site.calls[1]
        if test == PAIR_TEST or test == REFERENCE_TEST:
            (<int32_t*>extend(&self.depths, sizeof(int32_t)))[0] = trials
        if evidence.has_indels and self.tally.add_indels(site, calls):
            self.keep_indels(site, calls)
        if evidence.has_mismatches:
            self.add_errors(site, calls, &evidence, sets_rate)
            self.tally.add_mismatches(site, calls, &evidence)
            # A lone mismatch is never enough for the exact strand test.
            if test != UNTESTED and (test != FISHER_TEST or site.listed >= MIN_WRONG_CALLS):
                self.try_site(site, calls, &evidence, test, trials)
            if also_by_strand:
                self.try_site(site, calls, &evidence, FISHER_TEST, trials)
        return 0

    cdef int keep_indels(self, const Site* site, const Call* calls) except -1 nogil:
        cdef Site* kept = <Site*>memcpy(extend(&self.indel_sites, sizeof(Site)), site, sizeof(Site))
        cdef int index
        kept.listed = 0
        for index in range(site.listed):
            if GAINED <= calls[index].kind <= LOST:
                (<Call*>extend(&self.indel_calls, sizeof(Call)))[0] = calls[index]
                kept.listed += 1
        return 0

    cdef void add_errors(
        self, const Site* site, const Call* calls, const Evidence* evidence, bint sets_rate
    ) noexcept nogil:
        cdef int index, context, binomial_test = REFERENCE_TEST if self.mode == REFERENCE else PAIR_TEST
        cdef const Call* call
        cdef bint fails, is_error
        self.pair_kinds[1] += evidence.snp_pairs
        self.pair_kinds[2] += evidence.error_pairs
        for index in range(site.listed):
            call = &calls[index]
            is_error = fails = self.is_wrong(call, evidence, binomial_test)
            context = frames[site.context].ending[call.reverse]
            self.failures[context] += fails and sets_rate
            if self.mode == AUTO or self.mode == STRAND:
                is_error = call.kind == MISMATCH and not evidence.variants >> call.base & 1
            if is_error:
                self.errors[context, as_seen(call.base, call.reverse)] += 1
                self.quality_errors[call.quality] += 1
                if call.cycle < TABLE_CYCLES:
                    self.cycle_errors[call.second_read, call.cycle] += 1

    cdef inline bint is_wrong(self, const Call* call, const Evidence* evidence, int test) noexcept nogil:
        if test != PAIR_TEST:
            return call.kind == MISMATCH
        if call.kind != PAIRED_MISMATCH:
            return False
        if self.mode == AUTO:
            return contradicts_mate(call, evidence)
        return call.mate == evidence.reference

    cdef int try_site(
        self, const Site* site, const Call* calls, const Evidence* evidence, int test, int32_t trials
    ) except -1 nogil:
        cdef Candidate found
        cdef int32_t wrong[2][4]
        cdef int index, erring
        memset(&found, 0, sizeof(found))
        memset(wrong, 0, sizeof(wrong))
        for index in range(site.listed):
            if self.is_wrong(&calls[index], evidence, test):
                wrong[calls[index].reverse][calls[index].base] += 1
                found.errors[calls[index].reverse] += 1
        cdef int64_t errors = found.errors[0] + found.errors[1]
        if errors == 0:
            return 0
        if test == PAIR_TEST or test == REFERENCE_TEST:
            self.proportions[min((errors * self.bins - 1) // trials, self.bins - 1)] += 1
        if self.mode == AUTO and errors < MIN_WRONG_CALLS:
            return 0

        found.contig, found.position, found.context = site.contig, site.position, site.context
        found.test = test
        for index in range(2):
            found.trials[index] = trials if test == PAIR_TEST else site.calls[index]
        erring = found.reverse = (
            found.errors[1] / (found.trials[1] + 1e-9) > found.errors[0] / (found.trials[0] + 1e-9)
        )
        for index in range(4):
            if wrong[erring][index] > wrong[erring][found.base]:
                found.base = index
        found.log_p = self.log_p(&found, site, calls, evidence)
        if found.log_p > self.log_alpha:
            return 0
        found.listed = found.errors[erring]
        (<Candidate*>extend(&self.candidates, sizeof(Candidate)))[0] = found
        for index in range(site.listed):
            if calls[index].reverse == erring and self.is_wrong(&calls[index], evidence, test):
                (<Call*>extend(&self.wrong_calls, sizeof(Call)))[0] = calls[index]
        return 0

    cdef double log_p(
        self, const Candidate* found, const Site* site, const Call* calls, const Evidence* evidence
    ) except 1 nogil:
        """NaN where the test must wait for the run's error rate."""
        cdef int64_t k1 = found.errors[found.reverse], n1 = found.trials[found.reverse]
        cdef int64_t k2 = found.errors[1 - found.reverse], n2 = found.trials[1 - found.reverse]
        if found.test == CHI_SQUARE_TEST:
            return log_chi_square_tail(k1, n1, k2, n2)
        if found.test == FISHER_TEST:
            if (
                evidence.variants >> found.base & 1
                or (not evidence.disagreeing[found.base] and k1 * site.pairs >= TELLING_PAIRS * n1)
                or k1 < self.min_rate * n1
                or k1 * n2 < self.min_fold * k2 * n1
            ):
                return 0
            return min(log_fisher_tail(k1, n1, k2, n2) + M_LN2, 0)  # either direction may err
        if self.by_quality:
            return self.log_quality_tail(k1 + k2, site, calls, found.test == PAIR_TEST)
        return NAN

    cdef double log_quality_tail(
        self, int64_t errors, const Site* site, const Call* calls, bint paired
    ) except 1 nogil:
        self.work.size = 0
        cdef double* chances = <double*>extend(&self.work, (2 * site.listed + 1) * sizeof(double))
        cdef double ours, theirs, expected = 0
        cdef int64_t trials = 0, index
        for index in range(site.listed):
            if calls[index].kind == TRIAL:
                if calls[index].quality == NO_QUALITY or calls[index].mate == NO_QUALITY:
                    with gil:
                        raise DataError("some reads have no base qualities; --null quality needs them")
                ours = self.chance_of[calls[index].quality]
                theirs = self.chance_of[calls[index].mate] if paired else 0
                chances[trials] = ours * (1 - theirs) + theirs * (1 - ours)
                expected += chances[trials]
                trials += 1
        if errors <= expected:  # the tail is then a half or more
            return 0
        return poisson_binomial(errors, chances, trials, chances + trials)
