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
from miscall.scan.totals import CANDIDATE, ErrorTotals, SiteTotals

cdef enum:  # as settings.MODES
    AUTO, PAIRS, STRAND, REFERENCE

cdef enum:  # as totals.TESTS
    UNTESTED, PAIR_TEST, CHI_SQUARE_TEST, FISHER_TEST, REFERENCE_TEST

cdef enum:
    PROPORTION_BINS = 20  # as in totals.py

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

cdef struct Totals:  # see totals.SiteTotals
    int64_t tests[5]
    int64_t second_tests[1]
    int64_t pair_kinds[3]
    int64_t sites[125]
    int64_t calls[125]
    int64_t trials[125]
    int64_t errors[125][4]
    int64_t failures[125]
    int64_t cycle_errors[2][TABLE_CYCLES]
    int64_t quality_errors[256]
    int64_t proportions[PROPORTION_BINS]


cdef Totals totals_layout
TOTALS = np.asarray(<Totals[:1]>&totals_layout).dtype


cdef dict tables_of(const void* sums, layout):
    record = np.frombuffer((<const char*>sums)[:layout.itemsize], layout)
    return {name: record[name][0].copy() for name in layout.names}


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


cdef inline bint is_wrong(const Call* call, const Evidence* evidence, int test) noexcept nogil:
    if test == PAIR_TEST:
        return call.kind == PAIRED_MISMATCH and contradicts_mate(call, evidence)
    return call.kind == MISMATCH


include "error_tally.pxi"


@cython.final
cdef class SiteTests:
    cdef int mode, min_pairs, min_calls
    cdef bint by_quality
    cdef double log_alpha, min_fold, min_rate
    cdef double chance_of[256]
    cdef Totals sums
    cdef object sites_by_depth
    cdef readonly ErrorTally tally
    cdef Buffer candidates, wrong_calls, depths, work, busy, indel_sites, indel_calls

    def __init__(self, settings):
        self.mode = MODES.index(settings.mode)
        self.by_quality = settings.null == "quality"
        self.min_pairs, self.min_calls = settings.min_pairs, settings.min_calls
        self.min_fold, self.min_rate = settings.min_fold, settings.min_rate
        self.log_alpha = log(settings.alpha)
        for quality in range(256):
            self.chance_of[quality] = min(pow(10, -quality / 10.0), 0.75)
        self.tally, self.sites_by_depth = ErrorTally(), Counter()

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
        tables = tables_of(&self.sums, TOTALS)
        # Too few sites may be tested to give a rate, so the auto mode takes it from all.
        if self.mode == AUTO:
            tables["calls"], tables["trials"] = np.array(self.tally.sums.context_calls).T
        return SiteTotals(**tables, depths=self.sites_by_depth)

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
        sites = np.bincount(np.frombuffer(take(&self.depths), np.int32))
        depths = np.flatnonzero(sites)
        self.sites_by_depth.update(dict(zip(depths.tolist(), sites[depths].tolist())))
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
        if self.mode != AUTO:
            return choose_as_published(self, site, site.pairs - left_out)
        if site.pairs - left_out >= self.min_pairs:
            return PAIR_TEST
        return FISHER_TEST if min(site.calls[0], site.calls[1]) >= self.min_calls else UNTESTED

    cdef Py_ssize_t add_plain_sites(self, const Site* sites, Py_ssize_t count, int32_t* busy) noexcept nogil:
        """Sum the depths without a branch. Lists the sites that need more, and returns their number."""
        cdef Py_ssize_t index, listed = 0
        cdef int64_t deep_calls = 0, deep_pairs = 0, pairs = 0, is_deep, is_busy, is_tested
        cdef int32_t least_calls = self.min_calls, least_pairs = self.min_pairs if self.mode == AUTO else 0
        cdef int64_t by_context[125][4]  # calls, pairs and tested sites, once for each direction
        cdef int64_t* sums
        cdef int direction
        cdef Tally* tally = &self.tally.sums
        cdef Site site
        memset(by_context, 0, sizeof(by_context))
        for index in range(count):
            site = sites[index]
            is_deep = molecules_at(&site) >= DEEP
            deep_calls += -is_deep & (site.calls[0] + site.calls[1])
            deep_pairs += -is_deep & site.pairs
            is_busy = (site.listed > 0) | (site.pairs >= least_pairs)
            is_tested = (min(site.calls[0], site.calls[1]) >= least_calls) & ~is_busy
            for direction in range(2):
                sums = by_context[frames[site.context].ending[direction]]
                sums[0] += site.calls[direction]
                sums[1] += site.pairs
                sums[2] += is_tested
            busy[listed] = index
            listed += is_busy
        cdef int64_t tested = 0
        for index in range(125):
            tally.context_calls[index][0] += by_context[index][0]
            tally.context_calls[index][1] += by_context[index][1]
            self.sums.sites[index] += by_context[index][2]
            pairs += by_context[index][1]
            tested += by_context[index][2]
        tally.deep[0] += deep_calls
        tally.deep[1] += deep_pairs
        self.sums.pair_kinds[0] += pairs // 2
        self.sums.tests[FISHER_TEST] += tested // 2
        self.sums.tests[UNTESTED] += count - listed - tested // 2
        return listed

    cdef inline int add_site(self, const Site* site, const Call* calls) except -1 nogil:
        cdef Evidence evidence
        weigh(site, calls, &evidence)
        cdef int test = self.choose_test(site, evidence.left_out), direction
        cdef int32_t pairs = site.pairs if self.mode == AUTO else site.pairs - evidence.left_out
        self.sums.tests[test] += 1
        self.sums.pair_kinds[0] -= evidence.left_out
        self.sums.pair_kinds[1] += evidence.snp_pairs
        self.sums.pair_kinds[2] += evidence.error_pairs
        for direction in range(2):
            self.sums.sites[frames[site.context].ending[direction]] += test != UNTESTED
        if test == PAIR_TEST or test == REFERENCE_TEST:
            (<int32_t*>extend(&self.depths, 4))[0] = pairs if test == PAIR_TEST else site.calls[0] + site.calls[1]
        if evidence.has_indels and self.tally.add_indels(site, calls):
            self.keep_indels(site, calls)
        if evidence.has_mismatches:
            self.tally.add_mismatches(site, calls, &evidence)
        if self.mode != AUTO:
            return test_as_published(self, site, calls, &evidence, test)
        return self.test_by_default(site, calls, &evidence, test)

    cdef inline int test_by_default(
        self, const Site* site, const Call* calls, const Evidence* evidence, int test
    ) except -1 nogil:
        cdef bint also_by_strand = test == PAIR_TEST and (
            min(site.calls[0], site.calls[1]) >= max(CALLS_PER_PAIR * site.pairs, self.min_calls)
        )
        self.sums.second_tests[0] += also_by_strand
        if not evidence.has_mismatches:
            return 0
        self.add_errors(site, calls, evidence, PAIR_TEST)
        cdef Candidate found
        if test == PAIR_TEST and self.count_errors(site, calls, evidence, test, site.pairs, &found) >= MIN_WRONG_CALLS:
            found.log_p = log_binomial_test(self, &found, site, calls)
            self.keep(&found, site, calls, evidence)
        if (test == FISHER_TEST or also_by_strand) and site.listed >= MIN_WRONG_CALLS and (
            self.count_errors(site, calls, evidence, FISHER_TEST, 0, &found) >= MIN_WRONG_CALLS
        ):
            found.log_p = self.log_exact_test(&found, site, evidence)
            self.keep(&found, site, calls, evidence)
        return 0

    cdef double log_exact_test(self, const Candidate* found, const Site* site, const Evidence* evidence) noexcept nogil:
        cdef int64_t k1 = found.errors[found.reverse], n1 = found.trials[found.reverse]
        cdef int64_t k2 = found.errors[1 - found.reverse], n2 = found.trials[1 - found.reverse]
        if (
            evidence.variants >> found.base & 1
            or (not evidence.disagreeing[found.base] and k1 * site.pairs >= TELLING_PAIRS * n1)
            or k1 < self.min_rate * n1
            or k1 * n2 < self.min_fold * k2 * n1
        ):
            return 0
        return min(log_fisher_tail(k1, n1, k2, n2) + M_LN2, 0)  # either direction may err

    cdef int keep_indels(self, const Site* site, const Call* calls) except -1 nogil:
        cdef Site* kept = <Site*>memcpy(extend(&self.indel_sites, sizeof(Site)), site, sizeof(Site))
        cdef int index
        kept.listed = 0
        for index in range(site.listed):
            if GAINED <= calls[index].kind <= LOST:
                (<Call*>extend(&self.indel_calls, sizeof(Call)))[0] = calls[index]
                kept.listed += 1
        return 0

    cdef void add_errors(self, const Site* site, const Call* calls, const Evidence* evidence, int rated) noexcept nogil:
        """`rated` is the test whose failures set the run's error rate, if the site has a part in it."""
        cdef int index, context
        cdef const Call* call
        for index in range(site.listed):
            call = &calls[index]
            context = frames[site.context].ending[call.reverse]
            self.sums.failures[context] += rated != UNTESTED and is_wrong(call, evidence, rated)
            if (
                is_wrong(call, evidence, PAIR_TEST)
                if self.mode == PAIRS
                else call.kind == MISMATCH and not evidence.variants >> call.base & 1
            ):
                self.sums.errors[context][as_seen(call.base, call.reverse)] += 1
                self.sums.quality_errors[call.quality] += 1
                if call.cycle < TABLE_CYCLES:
                    self.sums.cycle_errors[call.second_read][call.cycle] += 1

    cdef int64_t count_errors(
        self, const Site* site, const Call* calls, const Evidence* evidence, int test, int32_t pairs, Candidate* found
    ) noexcept nogil:
        """Fills in all of `found` but its p, and returns its errors."""
        cdef int32_t wrong[2][4]
        cdef int index
        memset(found, 0, sizeof(Candidate))
        memset(wrong, 0, sizeof(wrong))
        for index in range(site.listed):
            if is_wrong(&calls[index], evidence, test):
                wrong[calls[index].reverse][calls[index].base] += 1
                found.errors[calls[index].reverse] += 1
        cdef int64_t errors = found.errors[0] + found.errors[1]
        cdef int64_t trials = pairs if test == PAIR_TEST else site.calls[0] + site.calls[1]
        if errors and (test == PAIR_TEST or test == REFERENCE_TEST):
            self.sums.proportions[min((errors * PROPORTION_BINS - 1) // trials, PROPORTION_BINS - 1)] += 1
        found.contig, found.position, found.context, found.test = site.contig, site.position, site.context, test
        for index in range(2):
            found.trials[index] = pairs if test == PAIR_TEST else site.calls[index]
        found.reverse = found.errors[1] / (found.trials[1] + 1e-9) > found.errors[0] / (found.trials[0] + 1e-9)
        found.listed = found.errors[found.reverse]
        for index in range(4):
            if wrong[found.reverse][index] > wrong[found.reverse][found.base]:
                found.base = index
        return errors

    cdef int keep(self, const Candidate* found, const Site* site, const Call* calls, const Evidence* evidence) except -1 nogil:
        if found.log_p > self.log_alpha:
            return 0
        (<Candidate*>extend(&self.candidates, sizeof(Candidate)))[0] = found[0]
        cdef int index
        for index in range(site.listed):
            if calls[index].reverse == found.reverse and is_wrong(&calls[index], evidence, found.test):
                (<Call*>extend(&self.wrong_calls, sizeof(Call)))[0] = calls[index]
        return 0


include "paper_tests.pxi"
