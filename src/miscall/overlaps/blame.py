"""Fit which mate is wrong where two base calls disagree.

A base call's chance of being a certain wrong base is a rate for its stated quality, times factors
for its read, its cycle, and its context with that wrong base. Each disagreement is shared between
the mates in the ratio of these chances, and the rates are fitted to the shares, in turn (EM). That
works because one quality, cycle or context meets many others in the mate.

Each read can't have its own rate for each quality: adding a constant to all of read 1's, and
taking it from read 2's, would give the same disagreements.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miscall.formats.quality_scales import HIGHEST
from miscall.overlaps.search import COUNTABLE, LONGEST_READ, Verdict

Floats = NDArray[np.float64]

QUALITIES = HIGHEST + 1
CONTEXTS = 125  # the bases at -2, -1 and 0 as digits of base 5, where 4 is N or before the read
# Each pair of fields is for read 1 and read 2. A context ends in the read's own base call.
DISAGREEMENT = np.dtype(
    [("cycle", "u2", 2), ("quality", "u1", 2), ("context", "u1", 2), ("verdict", "u1")], align=True
)

# Each rate and factor starts with this many errors at its expected value, so that a cycle with
# few errors can't draw the blame to itself.
_PRIOR_ERRORS = 3
_FIRST_ROUNDS = 25  # by then, no rate on our real runs moves by 1% in a round
_LATER_ROUNDS = 2  # these start from a fit that is nearly right
_STATED_RATES = np.minimum(10 ** (-np.arange(QUALITIES) / 10), 0.75)


class Tables(NamedTuple):
    """Errors, or the terms of the model."""

    by_quality: Floats  # read, quality
    by_cycle: Floats  # read, cycle
    by_context: Floats  # true context, wrong base


_SHAPES = (2, QUALITIES), (2, LONGEST_READ), (CONTEXTS, 4)


@dataclass(frozen=True)
class _Cells:
    """For each of the tables, the cell that each read of each disagreement would add to."""

    indexes: tuple[NDArray[np.intp], ...]

    @classmethod
    def of(cls, rows: NDArray[np.void]) -> "_Cells":
        quality, cycle, context = (
            rows[field].T.astype(np.intp, order="C") for field in ("quality", "cycle", "context")
        )
        called = context % 5
        true_context = context - called + 3 - called[::-1]
        read = np.arange(2)[:, None]
        return cls(
            (read * QUALITIES + quality, read * LONGEST_READ + cycle, 4 * true_context + called)
        )

    def shares(self, terms: Tables) -> Floats:
        quality, cycle, context = map(np.take, terms, self.indexes)
        chances = quality * cycle * context
        return np.asarray(chances / (chances[0] + chances[1]))

    def errors(self, shares: Floats) -> Tables:
        sums = (
            np.bincount(index.ravel(), shares.ravel(), rows * columns).reshape(rows, columns)
            for index, (rows, columns) in zip(self.indexes, _SHAPES, strict=True)
        )
        return Tables._make(sums)


class Blame:
    """Takes the disagreements a lot at a time, and keeps only their sums."""

    def __init__(self) -> None:
        self._terms = Tables(np.tile(_STATED_RATES, (2, 1)), *map(np.ones, _SHAPES[1:]))
        self._errors = [Tables(*map(np.zeros, _SHAPES)) for _ in COUNTABLE]
        self._rounds = _FIRST_ROUNDS

    def add(
        self, rows: NDArray[np.void], by_cycle: NDArray[np.int64], by_context: NDArray[np.int64]
    ) -> None:
        """The tables hold all base calls so far, by read, quality, and cycle or context."""
        if not len(rows):
            return
        cells, calls = _Cells.of(rows), (by_cycle.astype(float), by_context.astype(float))
        for _ in range(self._rounds):
            self._refit(_summed([*self._errors, cells.errors(cells.shares(self._terms))]), *calls)
        self._rounds = _LATER_ROUNDS
        shares = cells.shares(self._terms)
        self._errors = [
            _summed([errors, cells.errors(shares * (rows["verdict"] == verdict))])
            for verdict, errors in enumerate(self._errors)
        ]

    def errors(self, verdicts: list[Verdict]) -> Tables:
        return _summed([self._errors[verdict] for verdict in verdicts])

    def _refit(self, errors: Tables, by_cycle: Floats, by_context: Floats) -> None:
        exposure = np.einsum("rqc,rc->rq", by_cycle, self._terms.by_cycle)
        rates = np.tile(_STATED_RATES, (2, 1))
        for summed_over in (None, 0, 1, 0):  # the run's level, each quality, each read
            rates *= _fold(
                errors.by_quality.sum(summed_over, keepdims=True),
                (exposure * rates).sum(summed_over, keepdims=True),
            )
        cycles = _fold(errors.by_cycle, np.einsum("rqc,rq->rc", by_cycle, rates))
        expected = np.einsum("rqx,rq->x", by_context, rates)
        expected *= errors.by_context.sum() / expected.sum() / 3  # for each of three wrong bases
        self._terms = Tables(rates, cycles, _fold(errors.by_context, expected[:, None]))


def _fold(errors: Floats, expected: Floats) -> Floats:
    return (errors + _PRIOR_ERRORS) / (expected + _PRIOR_ERRORS)


def _summed(tables: list[Tables]) -> Tables:
    return Tables(*(np.sum(parts, axis=0) for parts in zip(*tables, strict=True)))
