"""Decide whether the true base under a call is the reference's, from the other molecules there.

A call never takes part in its own verdict. If it did, an error would tend to hide its own site,
and the error rate would come out too low.
"""

import numpy as np
from numpy.typing import NDArray

from miscall.pileup.terms import Records
from miscall.recalibrate.sample import Calls, Verdict

# A witness is one molecule's call at a site: a kind, times two, plus one on the reverse strand.
# Kinds 0 to 3 are good calls of A, C, G and T that differ from the reference.
WEAK_MISMATCH, REFERENCE = 4, 5

# In bits, roughly: each reference call halves the odds that the site is heterozygous.
# Poor calls err far more often than sites vary, so they need less proof than good ones.
_SUPPORT_NEEDED = np.array([3, 8])
_GOOD_MISMATCH_COST = 8
_WEAK_MISMATCH_COST = np.array([1, 2])

# Errors seldom repeat one base this often, so the site may hold a minor allele.
_MINOR_CALLS, _MINOR_SHARE = 3, 0.01
# Below this share at this depth, an allele is no diploid genotype.
_DEEP, _DIPLOID_SHARE = 100, 0.25


def judge(calls: Calls, witnesses: Records) -> NDArray[np.uint8]:
    """A verdict for each call, given the WITNESSES of its sample at its site."""
    others = np.ascontiguousarray(witnesses["molecules"].transpose(1, 2, 0))
    others[REFERENCE] -= others[:REFERENCE].sum(axis=0, dtype=np.int32)
    others.reshape(-1)[calls["witness"].astype(np.intp) * len(calls) + np.arange(len(calls))] -= 1
    verdicts = judge_counts(others, calls["stratum"] & 1)
    verdicts[(verdicts == Verdict.UNDECIDED) & (calls["mate_agrees"] == 1)] = Verdict.MATE
    return verdicts


def judge_counts(counts: NDArray[np.int32], is_good: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A verdict for each column of a pileup. `is_good` is 1 or 0, for the call to judge."""
    kinds = counts[:, 0] + counts[:, 1]
    depth = kinds.sum(axis=0, dtype=np.int32)
    allele = kinds[:WEAK_MISMATCH].max(axis=0)
    against = _GOOD_MISMATCH_COST * allele + _WEAK_MISMATCH_COST[is_good] * kinds[WEAK_MISMATCH]
    supported = kinds[REFERENCE] - against >= _SUPPORT_NEEDED[is_good]
    recurring = (allele >= _MINOR_CALLS) & (allele >= _MINOR_SHARE * depth)
    recurring[recurring] = ~_on_one_strand(counts[..., recurring])

    verdicts = np.full(len(depth), Verdict.UNDECIDED, np.uint8)
    verdicts[(allele > 0) | (kinds[WEAK_MISMATCH] > kinds[REFERENCE])] = Verdict.VARIANT
    verdicts[supported & ~recurring] = Verdict.DEPTH
    minor = (verdicts == Verdict.VARIANT) & (depth >= _DEEP) & (allele < _DIPLOID_SHARE * depth)
    verdicts[minor] = Verdict.MINOR_ALLELE
    return verdicts


def _on_one_strand(counts: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Whether one strand is deep enough to show the other's commonest mismatch, and hardly does."""
    commonest = counts[:WEAK_MISMATCH].sum(axis=1).argmax(axis=0)
    seen = counts[commonest, :, np.arange(len(commonest))].T
    depth = counts.sum(axis=0)
    expected = depth * (seen / np.maximum(depth, 1))[::-1]
    return np.asarray(((expected >= 3) & (seen < expected / 5)).any(axis=0))
