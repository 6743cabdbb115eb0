"""Tell which of the sampled mismatches are no errors: true alleles, foreign reads, and damage.

The model has judged the alleles that recur. One that is fainter can't be judged by itself, but the
run's priors say how much of it to expect, given the other molecules at its site.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from miscall.model import variants
from miscall.model.amounts import SHARES
from miscall.model.background import IS_TRANSITION
from miscall.model.explanations import variant_priors
from miscall.pileup.terms import GOOD_QUALITY, Floats, Integers
from miscall.recalibrate import layout
from miscall.recalibrate.error_sites import ALLELE, Judged
from miscall.recalibrate.model import rates_by_change
from miscall.recalibrate.sample import Sample, Verdict, alleles_of

_ROUNDS = 8  # the error rates have settled by then


def explain_mismatches(
    sample: Sample, by_group: Sequence[Judged], seed: int, *, is_control: bool
) -> NDArray[np.integer]:
    """A verdict for each call, drawn by its chances. A usable one says that nothing changes."""
    rows = np.flatnonzero(sample.wrong & (sample.calls["mate_agrees"] == 0))
    rows = rows[np.argsort(sample.calls["group"][rows], kind="stable")]
    calls, weights = sample.calls.take(rows), sample.weights[rows]
    alleles = alleles_of(calls)
    listed, damage = np.zeros(len(calls), ALLELE), np.zeros(len(calls))
    starts = calls["group"].searchsorted(np.arange(len(by_group) + 1))
    for its, own in zip(by_group, map(slice, starts, starts[1:]), strict=True):
        change = calls["change"][own] ^ 15 * calls["strand"][own]
        damage[own] = rates_by_change(its.faults.damage)[change]
        if len(its.alleles) and not is_control:
            at = its.alleles["allele"].searchsorted(alleles[own])
            listed[own] = its.alleles.take(at, mode="clip")
    is_listed = listed["allele"] == alleles
    is_faint = ~is_listed & (calls["depth"] >= 0)
    priors = np.array([variant_priors(its.priors)[:2] @ variants.BELLS for its in by_group])
    kinds = (~IS_TRANSITION[calls["change"]]).astype(np.int64)  # a base has two transversions
    columns = calls["group"], kinds, calls["others"], calls["depth"]
    faint = _FaintAlleles(priors, *(column[is_faint] for column in columns))

    # The errors are what the rest leaves, and their rates say how much the rest can claim.
    cells = 2 * sample.stated[rows] + kinds
    exposure = np.outer(np.bincount(sample.stated, sample.weights, layout.QUALITIES), [1, 2]) + 1
    fractions, chances = listed["fraction"] * is_listed, np.zeros((4, len(calls)))
    for _ in range(_ROUNDS):
        errors = np.bincount(cells, weights * (1 - chances.sum(axis=0)), exposure.size) + 1e-3
        good = (x.reshape(-1, 2)[GOOD_QUALITY:].sum(axis=0) for x in (errors, exposure))
        fractions[is_faint] = faint.expected(np.divide(*good))
        rates = (errors / exposure.ravel())[cells] + damage
        chances[:3] = listed["variant"] * is_listed, listed["other_cause"] * is_listed, is_faint
        chances[:3] *= fractions / (fractions + rates)
        chances[3] = (1 - chances[:3].sum(axis=0)) * damage / rates
    drawn = (np.random.default_rng(seed).random(len(rows)) >= chances.cumsum(axis=0)).sum(axis=0)
    order = Verdict.VARIANT, Verdict.OTHER_CAUSE, Verdict.MINOR_ALLELE, Verdict.DAMAGE, 0
    verdicts = np.zeros(len(sample.calls), np.uint8)
    verdicts[rows] = np.take(order, drawn)
    return verdicts


class _FaintAlleles:
    """For some calls: so many `others` of `depth` other molecules show their allele too."""

    def __init__(
        self, priors: Floats, group: Integers, kind: Integers, others: Integers, depth: Integers
    ) -> None:
        columns = np.array([group, kind, others, depth])
        shape = tuple(columns.max(axis=1, initial=0) + 1)
        cells, self._cell = np.unique(
            np.ravel_multi_index(tuple(columns), shape), return_inverse=True
        )
        group, self._kind, self._others, depth = np.unravel_index(cells, shape)
        self._logs = np.log(priors[group, self._kind] + 1e-300)
        self._logs += np.outer(depth - self._others, np.log1p(-SHARES))

    def expected(self, noise: Floats) -> Floats:
        """The mean of the allele's true fraction. `noise` is the rate of good errors, by kind."""
        logs = self._logs + self._others[:, None] * np.log1p(SHARES / noise[self._kind, None])
        odds = np.exp(logs.clip(max=300))
        return np.asarray((odds @ SHARES / (1 + odds.sum(axis=1)))[self._cell])
