"""What the tests hand back: sums over all sites, and the sites that could be significant."""

from collections import Counter
from dataclasses import dataclass, field, fields

import numpy as np
from numpy.typing import NDArray

from miscall.pileup.terms import NO_QUALITY
from miscall.scan.counts import CONTEXTS, TABLE_CYCLES, zeros

TESTS = ("untested", "pairs", "chi-square", "fisher", "reference")
UNTESTED, PAIR_TEST, CHI_SQUARE_TEST, FISHER_TEST, REFERENCE_TEST = range(len(TESTS))
PROPORTION_BINS = 20

CANDIDATE = np.dtype(
    [
        ("log_p", "<f8"),
        *((name, "<i4") for name in ("contig", "position", "context", "test")),
        ("trials", "<i4", 2),  # forward and reverse: calls, or the pairs twice
        ("errors", "<i4", 2),
        ("reverse", "<i4"),  # the erring direction
        ("base", "<i4"),  # its most common wrong call, on the reference's strand
        ("listed", "<i4"),
    ],
    align=True,
)


@dataclass(frozen=True)
class SiteTotals:
    # Covered sites by their test, and those that get the exact strand test as a second one.
    tests: NDArray[np.int64] = zeros(len(TESTS))
    second_tests: NDArray[np.int64] = zeros(1)
    # The paper's pairs, SNP-pairs and error-pairs.
    pair_kinds: NDArray[np.int64] = zeros(3)
    # By a site's context and the reads' direction: tested sites; calls, and the errors among them
    # by wrong base; the trials that set the binomial tests' rate, and the failures among them.
    sites: NDArray[np.int64] = zeros(CONTEXTS, 2)
    calls: NDArray[np.int64] = zeros(CONTEXTS, 2)
    errors: NDArray[np.int64] = zeros(CONTEXTS, 2, 4)
    trials: NDArray[np.int64] = zeros(CONTEXTS, 2)
    failures: NDArray[np.int64] = zeros(CONTEXTS, 2)
    # Those errors by read and cycle, and by quality.
    cycle_errors: NDArray[np.int64] = zeros(2, TABLE_CYCLES)
    quality_errors: NDArray[np.int64] = zeros(NO_QUALITY + 1)
    # The sites of the binomial tests: those with errors by their share, and all by their trials.
    proportions: NDArray[np.int64] = zeros(PROPORTION_BINS)
    depths: Counter[int] = field(default_factory=Counter)

    def add_depths(self, trials: NDArray[np.int32]) -> None:
        sites = np.bincount(trials)
        depths = np.flatnonzero(sites)
        self.depths.update(dict(zip(depths.tolist(), sites[depths].tolist(), strict=True)))

    def __add__(self, other: "SiteTotals") -> "SiteTotals":
        return SiteTotals(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @property
    def tested(self) -> int:
        return int(self.tests.sum() - self.tests[UNTESTED])
