"""What the tests hand back: sums over all sites, and the sites that could be significant."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from miscall.pileup.terms import NO_QUALITY
from miscall.scan.counts import (
    END_CYCLES,
    LIBRARIES,
    LONGEST_TABLED_REPEAT,
    LONGEST_TABLED_UNIT,
    TABLE_CYCLES,
    Sums,
    zeros,
)

TESTS = ("untested", "pairs", "chi-square", "fisher", "reference")
UNTESTED, PAIR_TEST, CHI_SQUARE_TEST, FISHER_TEST, REFERENCE_TEST = range(len(TESTS))
PROPORTION_BINS = 20
LIKENESSES = ("other", "oxidation", "deamination")  # the damage that gives the same change
INDEL_COLUMNS = ("repeats", "reads", "pairs", "indels", "squares", "in_one_mate", "in_both_mates")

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
class SiteTotals(Sums):
    # Covered sites by their test, and those that get the exact strand test as a second one.
    tests: NDArray[np.int64] = zeros(len(TESTS))
    second_tests: NDArray[np.int64] = zeros(1)
    # The paper's pairs, SNP-pairs and error-pairs.
    pair_kinds: NDArray[np.int64] = zeros(3)
    # By contexts.NAMES, as each direction reads a site: tested sites, calls, the trials that set
    # the binomial tests' rate, the calls' errors by the wrong base, and the trials' failures.
    sites: NDArray[np.int64] = zeros(125)
    calls: NDArray[np.int64] = zeros(125)
    trials: NDArray[np.int64] = zeros(125)
    errors: NDArray[np.int64] = zeros(125, 4)
    failures: NDArray[np.int64] = zeros(125)
    # Those errors by read and cycle, and by quality.
    cycle_errors: NDArray[np.int64] = zeros(2, TABLE_CYCLES)
    quality_errors: NDArray[np.int64] = zeros(NO_QUALITY + 1)
    # The sites of the binomial tests: those with errors by their share, and all by their trials.
    proportions: NDArray[np.int64] = zeros(PROPORTION_BINS)
    depths: Counter[int] = field(default_factory=Counter)

    @property
    def tested(self) -> int:
        return int(self.tests.sum() - self.tests[UNTESTED])


@dataclass(frozen=True)
class ErrorTotals(Sums):
    """The errors that the diagnosis counts, whatever the mode. The sample's alleles are left out.

    A last axis of 2 holds the errors, and the sum over the sites of their errors squared.
    """

    disagreeing: NDArray[np.int64] = zeros(1)  # pairs of calls
    # Pairs that agree on a wrong base; and calls and pairs, at sites deep enough to tell.
    library: NDArray[np.int64] = zeros(1)
    deep: NDArray[np.int64] = zeros(2)
    context_calls: NDArray[np.int64] = zeros(125, 2)  # all, and those in overlaps
    # Misread bases by LIKENESSES, read and cycle; and those that a mate contradicts.
    cycles: NDArray[np.int64] = zeros(3, 2, TABLE_CYCLES, 2)
    contradicted_cycles: NDArray[np.int64] = zeros(2, TABLE_CYCLES)
    tiles: Counter[int] = field(default_factory=Counter)  # by Tile.id
    # By (LIKENESSES and) [all calls, calls in overlaps]. Those squares are of the good calls.
    contexts: NDArray[np.int64] = zeros(3, 2, 125, 2)
    qualities: NDArray[np.int64] = zeros(2, NO_QUALITY + 1)
    quality_squares: NDArray[np.int64] = zeros(2)
    # Good calls that no mate contradicts, by library, as Denominators.contexts, and wrong base.
    damage: NDArray[np.int64] = zeros(LIBRARIES, 2, 125, 4)
    damage_squares: NDArray[np.int64] = zeros(4, 4)
    # Calls that no mate contradicts, as Denominators.ends and by the wrong base. The last row is
    # for the good calls of all later cycles.
    ends: NDArray[np.int64] = zeros(LIBRARIES, 2, END_CYCLES + 1, 4, 4)
    end_squares: NDArray[np.int64] = zeros(4, 4)
    hairpins: NDArray[np.int64] = zeros(LIBRARIES, 2)
    # By the lengths of the unit and the repeat, which are 0 outside repeats; see INDEL_COLUMNS.
    indels: NDArray[np.int64] = zeros(
        LONGEST_TABLED_UNIT + 1, LONGEST_TABLED_REPEAT + 1, len(INDEL_COLUMNS)
    )
