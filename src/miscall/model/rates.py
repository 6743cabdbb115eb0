"""A rate of errors for each molecule: a usual one, times tables of factors that the run sets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from miscall.pileup.terms import Floats, Integers

Tables = Mapping[str, Floats]  # a table that is missing holds ones
PRIOR_ERRORS = 3  # the usual rates weigh as so many errors in each cell


@dataclass(frozen=True)
class Rate:
    usual: NDArray[Any]
    traits: Mapping[str, tuple[NDArray[Any], int]]  # by name: each row's class, and their number
    terms: Sequence[str]  # the traits of each table, as in "change by end"
    most: NDArray[Any] | float = 0.5

    @cached_property
    def _shape(self) -> tuple[int, ...]:
        return tuple(size for _, size in self.traits.values())

    @cached_property
    def _entries(self) -> dict[str, Integers]:
        """By term: the entry of its table for each cell."""
        return {
            term: _entries(self._shape, tuple(name in term.split(" by ") for name in self.traits))
            for term in self.terms
        }

    @cached_property
    def cells(self) -> Integers:
        cells = np.zeros(len(self.usual), np.int32)
        for classes, size in self.traits.values():
            cells *= size
            cells += classes
        return cells.astype(np.int64)

    def of(self, tables: Tables, rows: Any = ...) -> Floats:
        factors = self._factors(tables)
        most = self.most[rows] if isinstance(self.most, np.ndarray) else self.most
        return np.asarray(np.minimum(self.usual[rows] * factors.take(self.cells[rows]), most))

    def exposure(self, weights: Floats) -> Floats:
        """The errors that the usual rates would give in each cell."""
        return self.in_cells(weights * self.usual)

    def in_cells(self, counts: Floats, rows: Any = ...) -> Floats:
        return np.bincount(self.cells[rows], counts, math.prod(self._shape)).astype(float)

    def errors(self, counts: Floats, alleles: Integers, rows: Any) -> tuple[Floats, Floats]:
        """By cell: these rows' errors, and their sum with each times all those of its allele."""
        return self.in_cells(counts, rows), self.in_cells(
            counts * np.bincount(alleles, counts)[alleles], rows
        )

    def fitted(self, tables: Tables, errors: tuple[Floats, Floats], exposure: Floats) -> Tables:
        """One round of iterative scaling, with each factor drawn toward 1."""
        new, expected = dict(tables), exposure * self._factors(tables)
        for term, entries in self._entries.items():
            old = tables.get(term, 1)
            found, squares, due = (np.bincount(entries, x) for x in (*errors, expected))
            # Errors that share an allele, or stand for others, are worth fewer.
            weight = PRIOR_ERRORS * np.maximum(
                (squares + squares.sum() / (found.sum() + 1)) / (found + 1), 1
            )
            new[term] = (found + weight) / (due / old + weight)
            expected *= (new[term] / old).take(entries)
        return new

    def _factors(self, tables: Tables) -> Floats:
        factors = np.ones(math.prod(self._shape))
        for term, entries in self._entries.items():
            if term in tables:
                factors *= tables[term].reshape(entries[-1] + 1).take(entries)
        return factors


@cache
def _entries(shape: tuple[int, ...], is_used: tuple[bool, ...]) -> Integers:
    sizes = np.where(is_used, shape, 1)
    return np.broadcast_to(np.arange(sizes.prod()).reshape(sizes), shape).ravel()


def classes(edges: Sequence[int], values: NDArray[Any]) -> tuple[NDArray[np.uint8], int]:
    """A trait of whole numbers, where each edge starts a class."""
    table = np.searchsorted(edges, np.arange(edges[-1] + 1), side="right").astype(np.uint8)
    return table.take(values, mode="clip"), len(edges) + 1
