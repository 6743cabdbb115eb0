"""Find the significant sites: screen the counts, learn the error rate, then test and correct."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.regions import Ranges
from miscall.formats.intervals import covers
from miscall.scan import old_counts
from miscall.scan._alleles import SHOWN, shown_alleles
from miscall.scan._site_tests import SiteTests
from miscall.scan.background import Background, are_narrow
from miscall.scan.counts import SITE, Block, ReadTotals, keys_of
from miscall.scan.counts_file import Origin
from miscall.scan.likely_variants import without_likely_variants
from miscall.scan.settings import ScanSettings
from miscall.scan.spilled import SpilledBlocks
from miscall.scan.totals import PAIR_TEST, ErrorTotals, SiteTotals
from miscall.stats import multiple_testing
from miscall.stats._tails import log_binomial_tails

_WAITING_BYTES = 1 << 18  # of candidates, so that NumPy's cost for each block doesn't matter
_LEAST_ALLELE = 3, 0.0005  # its molecules, and their share
_MINOR_SHARES = 0.02, 0.5  # such alleles keep their base calls, which tell if they share reads


@dataclass(frozen=True)
class Scan:
    """The outcome for one sample."""

    origin: Origin = field(repr=False)
    background: Background
    log_cutoff: float
    _hits: SpilledBlocks = field(repr=False)
    error_totals: ErrorTotals = field(repr=False)
    indel_candidates: Sequence[SpilledBlocks] = field(repr=False)  # of SITE rows
    _alleles: Sequence[SpilledBlocks] = field(repr=False)

    @property
    def contigs(self) -> Sequence[str]:
        return self.origin.header.contigs

    @property
    def settings(self) -> ScanSettings:
        return self.background.settings

    @property
    def site_totals(self) -> SiteTotals:
        return self.background.sites

    @property
    def noise(self) -> float:
        """The share of base calls that are good, wrong, and not contradicted by a mate."""
        totals = self.error_totals
        return float((totals.damage.sum() + 1) / (totals.context_calls[:, 0].sum() + 1))

    def shown_alleles(self) -> Iterator[Block]:
        """Blocks of SHOWN rows, in coordinate order."""
        return chain.from_iterable(self._alleles)

    def significant(self) -> Iterator[Block]:
        """Blocks of CANDIDATE rows, with their wrong calls, in coordinate order."""
        for block in self._hits:
            block = block.select(block.sites["log_p"] <= self.log_cutoff)
            if len(block.sites):
                # Of a site's two tests, the pair test comes first.
                yield block.select(np.diff(keys_of(block.sites), prepend=-1) > 0)


def without(block: Block, excluded: Ranges) -> Block:
    return block.select(~covers(excluded, keys_of(block.sites))) if len(excluded) else block


class Screening:
    """Keeps the sites of some blocks that could be significant."""

    def __init__(self, settings: ScanSettings, excluded: Ranges) -> None:
        self.tests, self._excluded = SiteTests(settings), excluded
        self.candidates, self.indel_candidates = SpilledBlocks(), SpilledBlocks(rows=SITE)
        self.alleles = SpilledBlocks(rows=SHOWN)

    def add(self, block: Block) -> None:
        kept = without(block, self._excluded)
        self.alleles.add(shown_alleles(kept, *_LEAST_ALLELE, _MINOR_SHARES))
        if self.tests.screen(kept) > _WAITING_BYTES:
            self.flush()

    def flush(self) -> None:
        candidates, indels = self.tests.take_candidates()
        self.candidates.add(candidates)
        self.indel_candidates.add(indels)


def conclude(
    origin: Origin, settings: ScanSettings, reads: ReadTotals, screenings: Sequence[Screening]
) -> Scan:
    for screening in screenings:
        screening.flush()
    totals = SiteTotals.of(screening.tests.totals for screening in screenings)
    errors = ErrorTotals.of(screening.tests.tally.totals for screening in screenings)
    reads, errors = old_counts.levelled(origin.version, reads, errors)
    background = Background(settings, reads, totals, are_narrow(origin.ranges))
    tests = totals.tested + int(totals.second_tests[0])
    uses_bonferroni = settings.correction == "bonferroni"
    cutoff = multiple_testing.bonferroni(settings.alpha, tests if uses_bonferroni else 1)
    candidates = chain.from_iterable(screening.candidates for screening in screenings)
    hits = SpilledBlocks(_tested(candidates, background, cutoff))
    if settings.mode == "auto":
        hits = SpilledBlocks(without_likely_variants(hits, background))
    if not uses_bonferroni:
        cutoff = multiple_testing.benjamini_hochberg(
            settings.alpha, tests, lambda: (block.sites["log_p"] for block in hits)
        )
    indels = [screening.indel_candidates for screening in screenings]
    alleles = [screening.alleles for screening in screenings]
    return Scan(origin, background, cutoff, hits, errors, indels, alleles)


def _tested(candidates: Iterable[Block], background: Background, cutoff: float) -> Iterator[Block]:
    """The candidates whose log p is at most `cutoff`."""
    error_rate = background.error_rate
    by_context = background.by_context() if background.settings.null == "motif" else None
    for block in candidates:
        rows = block.sites
        waiting = np.isnan(rows["log_p"])
        rows["log_p"][waiting] = _binomial_test(rows[waiting], error_rate, by_context)
        yield block.select(rows["log_p"] <= cutoff)


def _binomial_test(
    rows: NDArray[np.void], error_rate: float, by_context: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    trials = np.where(rows["test"] == PAIR_TEST, rows["trials"][:, 0], rows["trials"].sum(axis=1))
    errors = rows["errors"].sum(axis=1)
    if by_context is None:
        return log_binomial_tails(errors, trials, error_rate)
    expected = (by_context[rows["context"]] * rows["trials"]).sum(axis=1)
    return log_binomial_tails(errors, trials, expected / trials)
