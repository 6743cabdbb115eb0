"""Find the significant sites: sift the counts, learn the error rate, then test and correct."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.regions import NOTHING, Ranges
from miscall.errors import DataError
from miscall.formats.intervals import covers
from miscall.scan import sparing
from miscall.scan._sieve import Sieve
from miscall.scan.background import Background, are_narrow
from miscall.scan.counting import Counting
from miscall.scan.counts import Block, ReadTotals, keys_of
from miscall.scan.samples import SampleCounts
from miscall.scan.settings import ScanSettings
from miscall.scan.spool import Spool
from miscall.scan.totals import PAIR_TEST, SiteTotals
from miscall.stats import multiple_testing
from miscall.stats._tails import log_binomial_tails


@dataclass(frozen=True)
class Scan:
    """The outcome for one sample."""

    sample: str
    contigs: Sequence[str]
    background: Background
    log_cutoff: float
    _hits: Spool = field(repr=False)

    @property
    def settings(self) -> ScanSettings:
        return self.background.settings

    @property
    def site_totals(self) -> SiteTotals:
        return self.background.sites

    def significant(self) -> Iterator[Block]:
        """Blocks of CANDIDATE rows, with their wrong calls, in coordinate order."""
        for block in self._hits:
            block = block.select(block.sites["log_p"] <= self.log_cutoff)
            if len(block.sites):
                # Of a site's two tests, the pair test comes first.
                yield block.select(np.diff(keys_of(block.sites), prepend=-1) > 0)


def without(block: Block, excluded: Ranges) -> Block:
    return block.select(~covers(excluded, keys_of(block.sites))) if len(excluded) else block


class _Sifting:
    def __init__(self, settings: ScanSettings, excluded: Ranges) -> None:
        self.sieve = Sieve(settings)
        self.candidates = Spool()
        self._excluded = excluded

    def add(self, block: Block) -> None:
        self.candidates.append(self.sieve.sift(without(block, self._excluded)))


def scan_reads(counting: Counting, settings: ScanSettings, excluded: Ranges = NOTHING) -> Scan:
    if counting.trials != settings.trials:
        raise ValueError("give Counting the `trials` of these settings")

    def sift(ranges: Ranges) -> tuple[ReadTotals, _Sifting]:
        sifting = _Sifting(settings, excluded)
        return counting.count(ranges, sifting.add), sifting

    totals, siftings = zip(*counting.map_parts(sift), strict=True)
    header = counting.reader.header
    sample = ",".join(header.samples)
    return _conclude(
        sample, header.contigs, settings, counting.ranges, sum(totals, ReadTotals()), siftings
    )


def scan_counts(counts: SampleCounts, settings: ScanSettings, excluded: Ranges = NOTHING) -> Scan:
    origin = counts.origin
    if settings.trials not in (None, origin.trials):
        raise DataError(
            f"{counts.shards[0].name} lacks the qualities that this test needs; "
            f"save the counts again with --null quality --mode {settings.mode}"
        )
    sifting = _Sifting(settings, excluded)
    for block in counts.blocks():
        sifting.add(block)
    return _conclude(
        origin.sample, origin.header.contigs, settings, origin.ranges, counts.totals, [sifting]
    )


def _conclude(
    sample: str,
    contigs: Sequence[str],
    settings: ScanSettings,
    ranges: Ranges,
    read_totals: ReadTotals,
    siftings: Sequence[_Sifting],
) -> Scan:
    totals = sum((sifting.sieve.totals for sifting in siftings), SiteTotals())
    background = Background(settings, read_totals, totals, are_narrow(ranges))
    tests = totals.tested + int(totals.second_tests[0])
    uses_bonferroni = settings.correction == "bonferroni"
    cutoff = multiple_testing.bonferroni(settings.alpha, tests if uses_bonferroni else 1)
    candidates = chain.from_iterable(sifting.candidates for sifting in siftings)
    hits = Spool(_tested(candidates, background, cutoff))
    if settings.mode == "auto":
        hits = Spool(sparing.without_likely_variants(hits, background))
    if not uses_bonferroni:
        cutoff = multiple_testing.benjamini_hochberg(
            settings.alpha, tests, lambda: (block.sites["log_p"] for block in hits)
        )
    return Scan(sample, contigs, background, cutoff, hits)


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
