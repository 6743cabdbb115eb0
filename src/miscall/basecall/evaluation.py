"""How good the calls of one mate are, on held-out clusters."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.basecall import entropy, quality
from miscall.basecall.caller import Bases, Calls
from miscall.basecall.model import ReadModel
from miscall.basecall.training_set import TrainingSet, TrainingSource
from miscall.formats.bases import N

_RANK_GROUPS = 10  # tenths

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class TagFigures:
    """For the mixture. A read or a tag matches if each IUPAC code allows the reference's base."""

    by_rank: Counts
    """[tenth of the reads from least to most entropy; reads, mapped, matching]"""
    by_cutoff: dict[str, Counts]
    """Tags kept, tags that match, and the bases in those."""


@dataclass(frozen=True)
class Evaluation:
    reads: int
    mapped: int
    perfect: int
    confusion: Counts
    """[cycle, true base, called base]"""
    composition: Counts
    """[cycle, called base], over all reads."""
    by_quality: Counts
    """[stated quality; calls, wrong calls]"""
    agreement: Counts
    """Bases that --calls gave, and how many of them we call alike."""
    tags: TagFigures | None


def evaluate(read: ReadModel, clusters: TrainingSet, source: TrainingSource) -> Evaluation:
    calls = clusters.called_by(read.caller)
    mismatches = _mismatches(calls.bases, clusters, source)
    mapped = mismatches <= source.settings.mismatches
    has_reference = source.settings.reference is not None
    known = (clusters.labels != N) & has_reference
    cycles = np.arange(calls.bases.shape[1], dtype=np.uint16)
    cells = (16 * cycles + 4 * clusters.labels + calls.bases)[known]
    stated = calls.qualities(read.qualities)[known]
    wrong = (calls.bases != clusters.labels)[known]
    levels = quality.HIGHEST + 1
    return Evaluation(
        len(clusters),
        int(mapped.sum()),
        int((mismatches == 0).sum()),
        np.bincount(cells, minlength=16 * len(cycles)).reshape(-1, 4, 4),
        np.bincount((4 * cycles + calls.bases).ravel(), minlength=4 * len(cycles)).reshape(-1, 4),
        np.column_stack([np.bincount(part, minlength=levels) for part in (stated, stated[wrong])]),
        np.array([(clusters.user_calls != N).sum(), (clusters.user_calls == calls.bases).sum()]),
        _tag_figures(calls, clusters.reference, mapped) if has_reference else None,
    )


def _mismatches(bases: Bases, clusters: TrainingSet, source: TrainingSource) -> NDArray[np.float64]:
    """For each read; infinite without a place."""
    if source.placer:
        found = source.placer.place(bases, source.settings.mismatches)
        return np.where(found.placed, found.mismatches, np.inf)
    return np.where(clusters.placed, (bases != clusters.reference).sum(axis=1), np.inf)


def _tag_figures(calls: Calls, reference: Bases, mapped: NDArray[np.bool_]) -> TagFigures | None:
    if calls.probabilities is None:
        return None
    bits = entropy.entropy(calls.probabilities)
    misfits = (entropy.ambiguity_masks(calls.probabilities) >> reference) & 1 == 0
    groups = np.array_split(bits.sum(axis=1).argsort(kind="stable"), _RANK_GROUPS)
    matching = ~misfits.any(axis=1)
    by_rank = np.array([[len(rows), mapped[rows].sum(), matching[rows].sum()] for rows in groups])
    before = np.pad(misfits.cumsum(axis=1), ((0, 0), (1, 0)))
    by_cutoff = {}
    for cutoff in entropy.IT:
        tags = entropy.longest_tags(bits, cutoff)
        lengths = np.diff(tags)[:, 0]
        good = (lengths > 0) & (np.diff(np.take_along_axis(before, tags, axis=1))[:, 0] == 0)
        by_cutoff[cutoff] = np.array([(lengths > 0).sum(), good.sum(), lengths[good].sum()])
    return TagFigures(by_rank, by_cutoff)
