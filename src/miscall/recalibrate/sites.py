"""Decide whether the true base under a call is the reference's, from the other molecules there.

A call never takes part in its own verdict. If it did, an error would tend to hide its own site,
and the error rate would come out too low.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.recalibrate.sample import Calls, Verdict

# A witness is one molecule's call at a site: a kind, times two, plus one on the reverse strand.
# Kinds 0 to 3 are confident calls of A, C, G and T that differ from the reference.
WEAK_MISMATCH, REFERENCE, ABSENT = 4, 5, 6

# In bits, roughly: each reference call halves the odds that the site is heterozygous.
# Poor calls err far more often than sites vary, so they need less proof than confident ones.
_SUPPORT_NEEDED = np.array([3, 8])
_CONFIDENT_MISMATCH_COST = 8
_WEAK_MISMATCH_COST = np.array([1, 2])

_MINOR_CALLS, _MINOR_SHARE = 3, 0.01
# Below this share at this depth, an allele is no diploid genotype.
_DEEP, _DIPLOID_SHARE = 100, 0.25


@dataclass(frozen=True)
class Witnesses:
    """What molecules show, each once. Where mates overlap, one of the two is withdrawn."""

    blocks: NDArray[np.int64]  # rows of start, end (swapped to withdraw), strand, read group
    mismatches: NDArray[np.int64]  # rows of site, witness, 1 or -1, read group

    def __len__(self) -> int:
        return len(self.blocks) + len(self.mismatches)

    def since(self, site: int) -> "Witnesses":
        return Witnesses(
            self.blocks.compress(np.maximum(*self.blocks.T[:2]) > site, axis=0),
            self.mismatches.compress(self.mismatches[:, 0] >= site, axis=0),
        )

    def of_groups(self, wanted: NDArray[np.bool_]) -> "Witnesses":
        parts = self.blocks, self.mismatches
        return Witnesses(*(rows.compress(wanted[rows[:, 3]], axis=0) for rows in parts))

    def pileup(self, sites: NDArray[np.int64]) -> NDArray[np.int32]:
        """Counts by kind, strand and site, for sorted sites without repeats."""
        width = len(sites) + 1
        starts, ends = (
            np.bincount(np.searchsorted(sites, edge) + self.blocks[:, 2] * width, None, 2 * width)
            for edge in self.blocks.T[:2]
        )
        depth = (starts - ends).reshape(2, width).cumsum(axis=1)
        site, witness, change, _ = self.mismatches.T
        column = np.searchsorted(sites, site)
        column[np.append(sites, -1)[column] != site] = len(sites)
        counts = np.zeros((ABSENT + 1, 2, width), np.int32)
        np.add.at(counts.reshape(-1), witness * width + column, change.astype(np.int32))
        counts[REFERENCE] = depth - counts.sum(axis=0, dtype=np.int32)
        return counts[..., :-1]


def judge(calls: Calls, witnesses: Witnesses, samples: Sequence[str]) -> NDArray[np.uint8]:
    """A verdict for each call. `witnesses` must hold every molecule at the calls' sites.

    `samples` names that of each read group. Pooled, one sample's variant would look like errors.
    """
    names, numbers = np.unique(samples, return_inverse=True)
    if len(names) == 1:
        return _judge_sample(calls, witnesses)
    verdicts, owners = np.zeros(len(calls), np.uint8), numbers[calls["group"]]
    for number in np.unique(owners):
        own = owners == number
        verdicts[own] = _judge_sample(calls.compress(own), witnesses.of_groups(numbers == number))
    return verdicts


def _judge_sample(calls: Calls, witnesses: Witnesses) -> NDArray[np.uint8]:
    sites, columns = np.unique(calls["site"], return_inverse=True)
    others = witnesses.pileup(sites).take(columns, axis=2)
    others.reshape(-1)[calls["witness"].astype(np.intp) * len(calls) + np.arange(len(calls))] -= 1
    verdicts = judge_counts(others[:ABSENT], calls["stratum"] & 1)
    verdicts[(verdicts == Verdict.UNDECIDED) & (calls["mate_agrees"] == 1)] = Verdict.MATE
    return verdicts


def judge_counts(counts: NDArray[np.int32], confident: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A verdict for each column of a pileup. `confident` is 1 or 0, for the call to judge."""
    kinds = counts[:, 0] + counts[:, 1]
    depth = kinds.sum(axis=0, dtype=np.int32)
    allele = kinds[:WEAK_MISMATCH].max(axis=0)
    against = (
        _CONFIDENT_MISMATCH_COST * allele + _WEAK_MISMATCH_COST[confident] * kinds[WEAK_MISMATCH]
    )
    supported = kinds[REFERENCE] - against >= _SUPPORT_NEEDED[confident]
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
