"""A run's own error rates, which each site is held against."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.regions import Ranges
from miscall.scan import contexts
from miscall.scan.counts import TABLE_CYCLES, ReadTotals
from miscall.scan.settings import ScanSettings
from miscall.scan.totals import PAIR_TEST, SiteTotals

# A few short regions may hold nothing but bad sites, so auto mode caps the rate learned from them.
NARROW_REGION = 300
MAX_NARROW_RATE = 0.01
BAD_CYCLE_FOLD = 3  # over the median cycle; the last cycles of a sound run stay below it
_ENOUGH_ERRORS = 10  # expected at that fold, or a lack of errors elsewhere says nothing


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def are_narrow(ranges: Ranges) -> bool:
    return 2 * int((ranges[:, 1] - ranges[:, 0] < NARROW_REGION).sum()) > len(ranges)


def erring(rows: NDArray[np.void], column: str) -> NDArray[np.int32]:
    """The erring direction's "trials" or "errors"."""
    return np.asarray(rows[column][np.arange(len(rows)), rows["reverse"]])


def erring_rate(rows: NDArray[np.void]) -> NDArray[np.float64]:
    return np.asarray(erring(rows, "errors") / erring(rows, "trials").clip(1))


@dataclass(frozen=True)
class Background:
    settings: ScanSettings
    reads: ReadTotals
    sites: SiteTotals
    is_narrow: bool

    @property
    def error_rate(self) -> float:
        """The binomial tests' p: for a pair, or in reference mode for a call. NaN if unknown."""
        if self.settings.error_rate is not None:
            return self.settings.error_rate
        trials = self.sites.trials.sum() // (1 if self.settings.mode == "reference" else 2)
        return min(ratio(self.sites.failures.sum(), trials), 2 * self._cap)

    @property
    def call_error_rate(self) -> float:
        return min(ratio(self.sites.errors.sum(), self.sites.calls.sum()), self._cap)

    @property
    def _cap(self) -> float:
        return MAX_NARROW_RATE if self.is_narrow and self.settings.mode == "auto" else 1

    @property
    def calls_by_cycle(self) -> NDArray[np.int64]:
        """The calls among which `sites.cycle_errors` were found."""
        return np.asarray(self.reads.calls_by_cycle[int(self.settings.mode == "pairs")])

    def by_context(self) -> NDArray[np.float64]:
        """The rate of wrong calls by site context and direction, for the motif null."""
        trials, failures = self.sites.trials, self.sites.failures
        # A context with N has too few sites for a rate of its own.
        own = contexts.WITHOUT_N & (trials > 0)
        rates = np.where(own, failures / trials.clip(1), ratio(failures.sum(), trials.sum()))
        return np.asarray(rates[contexts.AS_READ].clip(max=self._cap))

    def fold(self, rows: NDArray[np.void]) -> NDArray[np.float64]:
        """The erring direction's rate over that of an average call."""
        per_call = self.error_rate if self.settings.mode == "reference" else self.call_error_rate
        expected = np.where(rows["test"] == PAIR_TEST, self.error_rate / 2, per_call)
        with np.errstate(divide="ignore"):
            return np.divide(erring_rate(rows), expected)

    def is_sound_cycle(
        self, rows: NDArray[np.void], cycles: NDArray[np.int64]
    ) -> NDArray[np.bool_]:
        """Whether each site's cycle is known to do no harm at the other sites."""
        calls, errors = self.calls_by_cycle.sum(axis=0), self.sites.cycle_errors.sum(axis=0)
        rates = errors[calls > 0] / calls[calls > 0]
        limit = BAD_CYCLE_FOLD * np.sort(rates)[len(rates) // 2] if len(rates) else 0
        at = cycles.clip(max=TABLE_CYCLES - 1)
        allowed = limit * (calls[at] - erring(rows, "trials"))
        return np.asarray(
            (allowed >= _ENOUGH_ERRORS) & (errors[at] - erring(rows, "errors") < allowed)
        )
