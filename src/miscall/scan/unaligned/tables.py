"""The tables of a scan of unaligned reads. Their columns are named as for aligned reads."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from miscall.diagnosis.instrument import CONTEXT_NAMES, InstrumentTables
from miscall.formats.bases import BASES, N
from miscall.overlaps.counting import OverlapCounts
from miscall.scan.background import ratio
from miscall.scan.diagnosis_tables import TileRow, tiles, whole
from miscall.stats.excess import Counts

Rows = Iterator[tuple[object, ...]]

FIGURES = ("calls", "errors", "error_rate")


def instrument_tables(counts: OverlapCounts) -> InstrumentTables:
    """Too few overlaps may be repeats, so then only the survey has counts."""
    by_context = (
        table.reshape(5, 5, 5, -1)[:N, :N, :N].sum(axis=3).ravel() for table in counts.by_context
    )
    by_quality = (table.sum(axis=0) for table in counts.by_quality)
    cycles, contexts, qualities, by_tile = (
        Counts(*(table * (counts.error_rate is not None) for table in tables))
        for tables in (counts.by_cycle, by_context, by_quality, counts.by_tile)
    )
    tables = cycles, contexts, qualities, counts.tiles, by_tile, counts.survey
    return InstrumentTables(*tables, excuses=("cycle", "tile", "lane", "context"))


def contexts(counts: OverlapCounts) -> Rows:
    table = instrument_tables(counts).contexts
    for name, row in zip(CONTEXT_NAMES, _figures(*table[:2]), strict=True):
        if counts.error_rate is not None:
            yield name, *row, ratio(row[2], float(table.total().rates))


def substitutions(counts: OverlapCounts) -> Rows:
    true, wrong = np.array(list(permutations(range(4), 2))).T
    calls = counts.by_context.calls.reshape(-1, 5).sum(axis=0)
    errors = counts.by_context.errors.reshape(-1, 5, 4).sum(axis=0)
    for a, b, row in zip(true, wrong, _figures(calls[true], errors[true, wrong]), strict=True):
        if counts.error_rate is not None:
            yield f"{BASES[a]}>{BASES[b]}", *row, ratio(row[1], counts.disagreements)


def cycles(counts: OverlapCounts) -> Rows:
    survey = counts.survey.cycles
    table = instrument_tables(counts).cycles
    beyond = (0, 0), (0, survey.shape[2] - table.calls.shape[1])
    calls, errors = np.pad(table.calls, beyond), np.pad(table.errors, beyond)
    for read, at, row in _by_read(calls, errors, survey[0] > 0):
        yield read + 1, at + 1, *row, *survey[:, read, at].tolist()


def qualities(counts: OverlapCounts) -> list[dict[str, object]]:
    rows = _by_read(*counts.by_quality, counts.by_quality.calls > 0)
    columns = ("read", "quality", *FIGURES)
    return [dict(zip(columns, (read + 1, at, *row), strict=True)) for read, at, row in rows]


def _by_read(
    calls: np.ndarray, errors: np.ndarray, shown: np.ndarray
) -> Iterator[tuple[int, int, tuple[int, int, float]]]:
    reads, places = (index.tolist() for index in np.nonzero(shown))
    return zip(reads, places, _figures(calls[shown], errors[shown]), strict=True)


def _figures(calls: np.ndarray, errors: np.ndarray) -> list[tuple[int, int, float]]:
    return [(n, k, ratio(k, n)) for n, k in zip(calls.tolist(), whole(errors), strict=True)]


# The columns of each, and what gives its rows.
TABLES = {
    "contexts": (("context", *FIGURES, "fold"), contexts),
    "substitutions": (("substitution", *FIGURES, "share"), substitutions),
    "cycles": (("read", "cycle", *FIGURES, "reads", "no_calls", "poly_g"), cycles),
    "tiles": (TileRow._fields, lambda counts: tiles(instrument_tables(counts))),
}
