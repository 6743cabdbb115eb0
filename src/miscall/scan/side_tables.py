"""Error rates by context, substitution and cycle (Figure 4), and error proportions (Figure 2)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from miscall.formats.bases import BASES
from miscall.scan import contexts
from miscall.scan.background import ratio
from miscall.scan.counts import TABLE_CYCLES
from miscall.scan.detect import Scan
from miscall.scan.run_tables import RunTables
from miscall.scan.totals import PROPORTION_BINS
from miscall.stats._tails import log_binomial_tails


class ContextRow(NamedTuple):
    context: str
    sites: int
    calls: int
    errors: int
    error_rate: float
    fold: float
    systematic_sites: int
    systematic_errors: int
    systematic_rate: float
    checked_calls: int
    checked_errors: int


class SubstitutionRow(NamedTuple):
    substitution: str
    calls: int
    errors: int
    error_rate: float
    share: float
    systematic_errors: int
    systematic_rate: float
    systematic_share: float


class CycleRow(NamedTuple):
    read: int
    cycle: int
    calls: int
    errors: int
    error_rate: float
    systematic_errors: int
    systematic_rate: float
    checked_calls: int
    checked_errors: int
    reads: int
    no_calls: int
    poly_g: int


class ProportionRow(NamedTuple):
    above: float
    up_to: float
    observed: int
    expected: float


class SideTables:
    """Contexts and substitutions are as the reads saw them."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        totals = scan.site_totals
        self._calls, self._errors = totals.calls, totals.errors
        self._systematic_sites, self._systematic = map(np.zeros_like, (totals.sites, totals.errors))
        self._systematic_by_cycle = np.zeros_like(totals.cycle_errors)
        for block in scan.significant():
            rows, calls = block.sites, block.calls
            as_read = contexts.AS_READ[rows["context"], rows["reverse"]]
            np.add.at(self._systematic_sites, as_read, 1)
            wrong = calls["base"] ^ 3 * calls["reverse"]
            np.add.at(self._systematic, (as_read.repeat(rows["listed"]), wrong), 1)
            early = calls[calls["cycle"] < TABLE_CYCLES]
            np.add.at(self._systematic_by_cycle, (early["second_read"], early["cycle"]), 1)

    def contexts(self) -> Iterator[ContextRow]:
        tested = self._scan.site_totals.sites
        mean_rate = self._scan.background.call_error_rate
        checked = zip(*RunTables(self._scan).instrument.contexts[:2], strict=True)
        for at, counted in zip(np.flatnonzero(contexts.WITHOUT_N), checked, strict=True):
            calls, errors = int(self._calls[at]), int(self._errors[at].sum())
            systematic, rate = int(self._systematic[at].sum()), ratio(errors, calls)
            yield ContextRow(
                contexts.NAMES[at],
                int(tested[at]),
                calls,
                errors,
                rate,
                ratio(rate, mean_rate),
                int(self._systematic_sites[at]),
                systematic,
                ratio(systematic, calls),
                *map(int, counted),
            )

    def substitutions(self) -> Iterator[SubstitutionRow]:
        calls = self._calls.reshape(25, 5).sum(axis=0).tolist()
        errors, systematic = (
            t.reshape(25, 5, 4).sum(axis=0) for t in (self._errors, self._systematic)
        )
        for true, wrong in zip(*np.nonzero(1 - np.eye(4)), strict=True):
            count, at_sites = int(errors[true, wrong]), int(systematic[true, wrong])
            yield SubstitutionRow(
                f"{BASES[true]}>{BASES[wrong]}",
                calls[true],
                count,
                ratio(count, calls[true]),
                ratio(count, errors.sum()),
                at_sites,
                ratio(at_sites, calls[true]),
                ratio(at_sites, systematic.sum()),
            )

    def cycles(self) -> Iterator[CycleRow]:
        scan = self._scan
        by_cycle = scan.background.calls_by_cycle
        tables = RunTables(scan).instrument
        more = np.stack((*tables.cycles[:2], *tables.survey.cycles), axis=-1).round().astype(int)
        for at in map(tuple, np.argwhere(by_cycle + more[..., 2]).tolist()):
            calls, errors = int(by_cycle[at]), int(scan.site_totals.cycle_errors[at])
            systematic = int(self._systematic_by_cycle[at])
            rates = ratio(errors, calls), systematic, ratio(systematic, calls)
            yield CycleRow(at[0] + 1, at[1] + 1, calls, errors, *rates, *more[at].tolist())

    def proportions(self) -> Iterator[ProportionRow]:
        """Sites of the binomial tests by their share of errors. The first row is for none."""
        totals = self._scan.site_totals
        if not totals.depths:
            return
        depths, sites = np.array(sorted(totals.depths.items())).T
        edges = np.arange(PROPORTION_BINS + 1)
        fewest_above = np.outer(edges, depths) // PROPORTION_BINS + 1
        rate = self._scan.background.error_rate
        above = (np.exp(log_binomial_tails(fewest_above, depths, rate)) * sites).sum(axis=1)
        expected = -np.diff(above, prepend=sites.sum())
        observed = np.append(sites.sum() - totals.proportions.sum(), totals.proportions)
        for edge in edges.tolist():
            low, high = max(edge - 1, 0) / PROPORTION_BINS, edge / PROPORTION_BINS
            yield ProportionRow(low, high, int(observed[edge]), abs(float(expected[edge])))
