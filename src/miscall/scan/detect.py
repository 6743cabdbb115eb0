"""Find the significant sites: sift the counts, learn the error rate, then test and correct."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.regions import NOTHING, Ranges
from miscall.errors import DataError
from miscall.formats.intervals import covers
from miscall.scan._sieve import Sieve
from miscall.scan.background import Background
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
    settings: ScanSettings
    read_totals: ReadTotals
    site_totals: SiteTotals
    log_cutoff: float
    _hits: Spool = field(repr=False)

    @property
    def background(self) -> Background:
        return Background(self.settings, self.read_totals, self.site_totals)

    def significant(self) -> Iterator[Block]:
        """Blocks of CANDIDATE rows, with their wrong calls, in coordinate order."""
        for block in self._hits:
            if (keep := block.sites["log_p"] <= self.log_cutoff).any():
                yield block.select(keep)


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
    return _conclude(sample, header.contigs, settings, sum(totals, ReadTotals()), siftings)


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
    return _conclude(origin.sample, origin.header.contigs, settings, counts.totals, [sifting])


def _conclude(
    sample: str,
    contigs: Sequence[str],
    settings: ScanSettings,
    read_totals: ReadTotals,
    siftings: Sequence[_Sifting],
) -> Scan:
    totals = sum((sifting.sieve.totals for sifting in siftings), SiteTotals())
    background = Background(settings, read_totals, totals)
    by_context = background.by_context() if settings.null == "motif" else None
    uses_bonferroni = settings.correction == "bonferroni"
    cutoff = multiple_testing.bonferroni(settings.alpha, totals.tested if uses_bonferroni else 1)
    hits, error_rate = Spool(), background.error_rate
    for block in chain.from_iterable(sifting.candidates for sifting in siftings):
        rows = block.sites
        waiting = np.isnan(rows["log_p"])
        rows["log_p"][waiting] = _binomial_test(rows[waiting], error_rate, by_context)
        block = block.select(rows["log_p"] <= cutoff)
        if settings.mode == "auto" and len(block.sites):
            is_large = background.fold(block.sites) >= settings.min_fold
            block = block.select(is_large & ~background.may_be_real(block))
        hits.append(block)
    if not uses_bonferroni:
        cutoff = multiple_testing.benjamini_hochberg(
            settings.alpha, totals.tested, lambda: (block.sites["log_p"] for block in hits)
        )
    return Scan(sample, contigs, settings, read_totals, totals, cutoff, hits)


def _binomial_test(
    rows: NDArray[np.void], error_rate: float, by_context: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    trials = np.where(rows["test"] == PAIR_TEST, rows["trials"][:, 0], rows["trials"].sum(axis=1))
    errors = rows["errors"].sum(axis=1)
    if by_context is None:
        return log_binomial_tails(errors, trials, error_rate)
    expected = (by_context[rows["context"]] * rows["trials"]).sum(axis=1)
    return log_binomial_tails(errors, trials, expected / trials)
