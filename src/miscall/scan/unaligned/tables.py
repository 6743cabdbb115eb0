"""The tables of a scan of unaligned reads. Their columns are named as for aligned reads."""

from itertools import permutations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miscall.formats.bases import BASES, N
from miscall.overlaps.counting import Counts, OverlapCounts

CONTEXTS = ["".join(letters) for letters in product(BASES, repeat=3)]


class ContextRow(NamedTuple):
    context: str
    calls: int
    errors: int
    error_rate: float | None
    fold: float | None


class SubstitutionRow(NamedTuple):
    substitution: str
    calls: int
    errors: int
    error_rate: float | None
    share: float | None


class CycleRow(NamedTuple):
    read: int
    cycle: int
    calls: int
    errors: int
    error_rate: float | None


class QualityRow(NamedTuple):
    read: int
    quality: int
    calls: int
    errors: int
    error_rate: float | None


class TileRow(NamedTuple):
    lane: int
    tile: str
    calls: int
    errors: int
    error_rate: float | None


def whole_contexts(counts: OverlapCounts) -> Counts:
    """Those without an N, in the order of CONTEXTS. The errors have an axis for the wrong base."""
    calls, errors = counts.by_context
    return Counts(
        calls.reshape(5, 5, 5)[:N, :N, :N].ravel(),
        errors.reshape(5, 5, 5, 4)[:N, :N, :N].reshape(-1, 4),
    )


def contexts(counts: OverlapCounts) -> list[ContextRow]:
    calls, errors = whole_contexts(counts)
    mean = _ratio(errors.sum(), calls.sum())
    return [
        ContextRow(name, *figures, None if figures[2] is None else _ratio(figures[2], mean))
        for name, figures in zip(CONTEXTS, _figures(calls, errors.sum(axis=1)), strict=True)
    ]


def substitutions(counts: OverlapCounts) -> list[SubstitutionRow]:
    true, wrong = np.array(list(permutations(range(4), 2))).T
    calls = counts.by_context.calls.reshape(-1, 5).sum(axis=0)
    errors = counts.by_context.errors.reshape(-1, 5, 4).sum(axis=0)
    return [
        SubstitutionRow(f"{BASES[a]}>{BASES[b]}", *row, _ratio(row[1], counts.disagreements))
        for a, b, row in zip(true, wrong, _figures(calls[true], errors[true, wrong]), strict=True)
    ]


def cycles(counts: OverlapCounts) -> list[CycleRow]:
    return [CycleRow(read + 1, at + 1, *row) for read, at, row in _by_read(counts.by_cycle)]


def qualities(counts: OverlapCounts) -> list[QualityRow]:
    return [QualityRow(read + 1, at, *row) for read, at, row in _by_read(counts.by_quality)]


def tiles(counts: OverlapCounts) -> list[TileRow]:
    rows = zip(counts.tiles, _figures(*counts.by_tile), strict=True)
    return [TileRow(tile.lane, tile.name, *row) for tile, row in rows]


_Figures = tuple[int, int, float | None]  # base calls, errors and their ratio


def _by_read(table: Counts) -> list[tuple[int, int, _Figures]]:
    seen = table.calls > 0
    rows = zip(
        np.argwhere(seen).tolist(), _figures(table.calls[seen], table.errors[seen]), strict=True
    )
    return [(read, at, row) for (read, at), row in rows]


def _figures(calls: NDArray[np.int64], errors: NDArray[np.float64]) -> list[_Figures]:
    """Shared blame gives fractions of errors. They are rounded so that their sum stays."""
    whole = np.diff(np.floor(np.cumsum(errors) + 0.5), prepend=0).astype(np.int64)
    return [(n, k, _ratio(k, n)) for n, k in zip(calls.tolist(), whole.tolist(), strict=True)]


def _ratio(part: float, total: float | None) -> float | None:
    return float(part / total) if total else None
