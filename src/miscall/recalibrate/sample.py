"""A sample of calls of bounded size, from which a model is fitted."""

import threading
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from miscall.recalibrate import layout
from miscall.recalibrate._collect import CALL

Calls = NDArray[np.void]

STRATA = 4
CAPACITY = 150_000  # of each stratum; the held-out loss hardly improves with more
_RANKS = 33
# Correct calls are so common that a few tell as much as all.
_FIRST_LEVELS = (1, 3, 0, 0)
# Unusable calls take a little room too, or a file of nothing else would be judged call by call.
_UNUSABLE_PER_PLACE = 8


class Verdict(IntEnum):
    """Whether the true base under a call is known to be the reference's, and how."""

    DEPTH = 0
    MATE = 1
    TRUSTED = 2
    KNOWN_SITE = 3
    VARIANT = 4  # by the model of the run
    MINOR_ALLELE = 5  # too faint to be judged by itself, but likely by the run's priors
    OTHER_CAUSE = 6  # read rightly, but foreign or misplaced
    UNDECIDED = 7
    UNUSABLE = 8  # by the instrument's own mark
    DAMAGE = 9  # wrong, but the model holds it apart


USABLE = Verdict.TRUSTED + 1  # the verdicts below this
_SHAPE = STRATA, _RANKS, len(Verdict)


@dataclass(frozen=True)
class Sample:
    calls: Calls
    levels: NDArray[np.uint8]  # a stratum holds one call in 2 ** level
    totals: NDArray[np.int64]  # estimated calls in the input, by stratum and verdict
    unseen_rate: float = 0.0  # of errors that the right calls are assumed to hide
    is_aligned: bool = True  # or else its calls come from `_mate_calls.pyx`

    def revised(self, verdicts: NDArray[np.integer]) -> "Sample":
        """Without the calls that get an unusable verdict after all. This sample is used up."""
        rows, totals = verdicts >= USABLE, self.totals.copy()
        moved = tally(self.calls.compress(rows), verdicts[rows]).sum(axis=1) << self.levels[:, None]
        used = totals[:, :USABLE]
        used -= (used * (moved.sum(axis=1) / used.sum(axis=1).clip(1))[:, None]).astype(int)
        return replace(self, calls=_compacted(self.calls, ~rows), totals=totals + moved)

    @property
    def wrong(self) -> NDArray[np.bool_]:
        return np.asarray(self.calls["stratum"] >= 2)

    @property
    def errors(self) -> NDArray[np.float64]:
        """Each call's chance of being wrong, given what was seen."""
        return np.where(self.wrong, 1.0, self.unseen_rate)

    @property
    def weights(self) -> NDArray[np.float64]:
        """How many calls of the input each one stands for."""
        return np.asarray((2.0 ** self.levels.astype(float))[self.calls["stratum"]])

    @property
    def enrichment(self) -> NDArray[np.float64]:
        """By what factor sampling has raised each call's odds of being wrong."""
        right, wrong = self.levels.astype(float).reshape(2, 2)
        return np.asarray((2.0 ** (right - wrong))[self.calls["stratum"] & 1])

    @property
    def stated(self) -> NDArray[np.int16]:
        return np.asarray(self.calls["cells"][:, 0] // layout.FLOOR_CELLS, np.int16)

    @property
    def cycle_and_mate(self) -> NDArray[np.uint16]:
        """Twice the cycle, plus 1 for read 2."""
        return np.asarray(self.calls["cells"][:, 1] >> 2)

    @property
    def cycles(self) -> int:
        return int(self.cycle_and_mate.max()) // 2 + 1 if len(self.calls) else 0


def alleles_of(calls: Calls) -> NDArray[np.int64]:
    """Four times each one's key, plus its base."""
    return np.asarray(4 * calls["site"] + (calls["change"] & 3))


def tally(calls: Calls, verdicts: NDArray[np.integer] | int) -> NDArray[np.int64]:
    places = np.ravel_multi_index((calls["stratum"], calls["rank"], verdicts), _SHAPE)
    return np.bincount(places, minlength=np.prod(_SHAPE)).reshape(_SHAPE)


class Reservoir:
    """Halves a stratum whenever it overflows. The result doesn't depend on batches or threads."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self.levels = np.array(_FIRST_LEVELS, np.uint8)
        self._capacity = capacity
        self._lock = threading.Lock()
        self._counts = np.zeros(_SHAPE, np.int64)
        self._store, self._size = np.empty(STRATA * capacity, CALL), 0

    def add(self, calls: Calls, verdicts: NDArray[np.integer]) -> None:
        with self._lock:
            self._counts += tally(calls, verdicts)
            self._make_room(self._counts)
            kept = self.thin(calls.compress(verdicts < USABLE))
            self._store[self._size : self._size + len(kept)] = kept
            self._size += len(kept)

    def expect(self, unjudged: NDArray[np.int64]) -> None:
        """Make room for a tally of waiting calls, so that a deep pile of them stays small."""
        with self._lock:
            self._make_room(self._counts + unjudged)

    def thin(self, calls: Calls) -> Calls:
        return calls.compress(calls["rank"] >= self.levels[calls["stratum"]])

    def wrong_alleles(self) -> NDArray[np.int64]:
        """Those of the calls so far, in order."""
        calls = self._store[: self._size]
        return np.sort(alleles_of(calls)[calls["stratum"] >= 2])

    def sample(self, group_numbers: NDArray[np.intp]) -> Sample:
        """It takes over the store, so call this once. The read groups get new numbers."""
        calls = self._store[: self._size]
        calls["group"] = group_numbers[calls["group"]]
        totals = [
            counts[level:].sum(axis=0) << int(level)
            for counts, level in zip(self._counts, self.levels, strict=True)
        ]
        by_site = np.lexsort((calls["group"], calls["site"]))
        for column in calls.view(np.uint32).reshape(-1, CALL.itemsize // 4).T:  # a copy is large
            column[:] = column[by_site]
        return Sample(calls, self.levels.copy(), np.array(totals))

    def _make_room(self, counts: NDArray[np.int64]) -> None:
        room = counts[..., :USABLE].sum(2) + counts[..., USABLE:].sum(2) / _UNUSABLE_PER_PLACE
        needed = (room[:, ::-1].cumsum(axis=1) > self._capacity).sum(axis=1)
        if (needed > self.levels).any():
            self.levels[:] = np.maximum(self.levels, needed)
            calls = self._store[: self._size]
            self._size = len(_compacted(calls, calls["rank"] >= self.levels[calls["stratum"]]))


def _compacted(calls: Calls, keep: NDArray[np.bool_]) -> Calls:
    """Moves those calls to the front, a few at a time to save memory."""
    size, step = 0, 1 << 14
    for start in range(0, len(calls), step):
        kept = calls[start : start + step].compress(keep[start : start + step])
        calls[size : size + len(kept)] = kept
        size += len(kept)
    return calls[:size]
