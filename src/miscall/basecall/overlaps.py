"""Check qualities without a reference: where two mates overlap, they read the same bases twice."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from miscall.basecall import quality
from miscall.basecall.auto import AutoCaller
from miscall.basecall.caller import Bases, Calls
from miscall.basecall.model import Model
from miscall.basecall.tile_caller import TileCaller
from miscall.basecall.training_set import TrainingSource

_CLUSTERS = 20_000  # with overlaps of 20 bases these show Q35
_SEARCHED_FIRST = 1000  # If none of these overlap, the inserts are too long.
# A match adds 1 to an overlap's score and a mismatch takes 2. Unrelated mates of 100 bases reach
# this score in about 1 of a million pairs.
_MISMATCH, _LEAST_SCORE = 2, 14
_STEPS = 30  # of EM, which shares each disagreement out between the two mates
_BY_CHANCE = 3.0  # standard deviations by which a quality's errors must exceed the stated number
_BAND = 5  # qualities that are checked together

Pairs = tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]
"""The cluster, and the cycle in each mate, of every base that was read twice."""


def checked_by_mates(model: Model, first_passes: list[AutoCaller], source: TrainingSource) -> Model:
    """Lower estimated qualities wherever overlapping mates disagree more often than they say."""
    mates = [at for at, segment in enumerate(model.structure.segments) if not segment.is_index]
    if len(mates) < 2 or all(read.calibrated for read in model.mates):
        return model
    calls = _first_calls(model, first_passes, mates, source)
    if calls is None:
        return model
    clusters, *cycles = overlapping_bases(calls[0].bases, calls[1].bases)
    reads = list(model.reads)
    one, other = (mate.bases[clusters, at] for mate, at in zip(calls, cycles, strict=True))
    stated = [
        mate.qualities(read.qualities)[clusters, at]
        for mate, read, at in zip(calls, model.mates, cycles, strict=True)
    ]
    lowered = lowered_qualities(np.array(stated), one != 3 - other)
    for at, table in zip(mates, lowered, strict=True):
        if not reads[at].calibrated:
            reads[at] = replace(reads[at], qualities=table[reads[at].qualities])
    trained_on = {**model.trained_on, "bases_read_twice": len(one)}
    return replace(model, reads=reads, trained_on=trained_on)


def _first_calls(
    model: Model, first_passes: list[AutoCaller], mates: list[int], source: TrainingSource
) -> list[Calls] | None:
    parts: list[list[Calls]] = []
    wanted, segments = _CLUSTERS, model.structure.segments
    for tile in source.tiles.first(source.settings.tiles):
        callers = [
            TileCaller.of(tile, segments[at], model.reads[at].caller, first_passes[at])
            for at in mates
        ]
        if not parts:
            rows = range(0, tile.clusters, -(-tile.clusters // _SEARCHED_FIRST))
            if not len(overlapping_bases(*(caller.call(rows).bases for caller in callers))[0]):
                return None
        rows = range(0, tile.clusters, -(-tile.clusters // wanted))
        parts.append([caller.call(rows) for caller in callers])
        wanted -= len(rows)
        if wanted <= _CLUSTERS // 2:
            break
    return [Calls.join(mate) for mate in zip(*parts, strict=True)]


def overlapping_bases(first: Bases, second: Bases) -> Pairs:
    """Try every length of insert, and keep a pair's best if it is the only good one."""
    turned, width = np.ascontiguousarray(3 - second.T[::-1]), second.shape[1]
    forward = np.ascontiguousarray(first.T)
    inserts = np.arange(len(forward) + width)
    scores = np.zeros((len(inserts), len(first)), np.int16)
    for insert in inserts[_LEAST_SCORE : len(inserts) - _LEAST_SCORE + 1]:
        start, stop = max(insert - width, 0), min(insert, len(forward))
        differ = forward[start:stop] != turned[start + width - insert : stop + width - insert]
        scores[insert] = stop - start - (1 + _MISMATCH) * differ.sum(axis=0, dtype=np.int16)
    best = scores.argmax(axis=0)[:, None]
    cycles = np.arange(len(forward))
    single = (scores >= _LEAST_SCORE).sum(axis=0) == 1
    clusters, at = np.nonzero(single[:, None] & (cycles < best) & (cycles >= best - width))
    return clusters, at, best[clusters, 0] - 1 - at


def lowered_qualities(stated: NDArray[np.uint8], differ: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """For each mate, what each stated quality [mate, base] should become."""
    levels = np.arange(quality.HIGHEST + 1)
    bands, claimed = levels // _BAND, 10 ** (levels / -10)
    cells = stated[0].astype(np.intp) * len(levels) + stated[1]
    disagreements = np.bincount(cells, differ, len(levels) ** 2).reshape(len(levels), -1)
    counts = np.array([np.bincount(mate, minlength=len(levels)) for mate in stated])
    expected = np.array([np.bincount(bands, row * claimed) for row in counts])
    excess = np.ones_like(expected)
    for _ in range(_STEPS):
        one, other = excess[:, bands] * claimed
        blamed = disagreements * one[:, None] / np.add.outer(one, other)
        by_level = blamed.sum(axis=1), (disagreements - blamed).sum(axis=0)
        errors = np.array([np.bincount(bands, of_mate) for of_mate in by_level])
        clear = errors > expected + _BY_CHANCE * np.sqrt(expected + 1)
        excess = np.where(clear, errors / np.maximum(expected, 1e-9), 1)
    lowered = np.rint(levels - 10 * np.log10(excess[:, bands])).clip(quality.LOWEST)
    return np.asarray(np.minimum.accumulate(lowered[:, ::-1], axis=1)[:, ::-1], np.uint8)
