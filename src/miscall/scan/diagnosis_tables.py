"""The side tables of the diagnosis: --tiles, --damage and --indels."""

import math
from collections.abc import Iterator
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from miscall.diagnosis.instrument import InstrumentTables
from miscall.formats.bases import BASES
from miscall.formats.tables import spreadsheet_text
from miscall.scan.background import ratio
from miscall.scan.counts import END_CYCLES
from miscall.scan.detect import Scan
from miscall.scan.run_tables import RunTables
from miscall.stats.excess import Counts

_CHANGES = list(permutations(range(4), 2))


class TileRow(NamedTuple):
    lane: int
    tile: str
    calls: int
    errors: int
    error_rate: float
    flow_cell: str | None
    bases: int
    no_calls: int


class DamageRow(NamedTuple):
    by: str  # "strand", "context" or "end"; "library_strand" or "library_end" of a `library`
    substitution: str  # on the molecule's original strand
    context: str | None
    read: int | None
    distance: int | None
    calls: int
    errors: int
    error_rate: float
    complement_rate: float
    qscore: float | None
    library: str | None = None


class RepeatRow(NamedTuple):
    unit: int
    length: int
    repeats: int | None
    reads: int
    indels: int
    indel_rate: float
    pairs: int
    instrument_indels: int
    instrument_rate: float
    library_indels: int
    library_rate: float


def tiles(tables: InstrumentTables) -> Iterator[TileRow]:
    survey = tables.survey
    figures = dict(
        zip(tables.tiles, zip(*map(whole, tables.by_tile[:2]), strict=True), strict=True)
    )
    for tile in sorted({*figures, *survey.bases}, key=lambda tile: (tile.flow_cell, tile)):
        calls, errors = figures.get(tile, (0, 0))
        yield TileRow(
            *(tile.lane, tile.name, calls, errors, ratio(errors, calls), tile.flow_cell or None),
            *(survey.bases[tile], survey.no_calls[tile]),
        )


def qualities(tables: InstrumentTables) -> list[dict[str, int]]:
    rows = enumerate(zip(*map(whole, tables.qualities[:2]), strict=True))
    return [{"quality": at, "calls": n, "errors": wrong} for at, (n, wrong) in rows if n]


def whole(table: np.ndarray) -> list[int]:
    """Shared blame gives fractions of errors. They are rounded so that their sum stays."""
    return list(map(int, np.diff(np.floor(np.cumsum(table) + 0.5), prepend=0)))


def damage(scan: Scan) -> Iterator[DamageRow]:
    tables = RunTables(scan)
    if not tables.strands().calls.any():
        return
    around = np.stack(tables.damage()[:2], axis=-1).sum(axis=0)
    yield from _by_strand(tables.strands())
    for (true, wrong), before, after in product(_CHANGES, range(4), range(4)):
        sides = around[before, :, after], around[3 - after, :, 3 - before]
        context = BASES[before] + BASES[true] + BASES[after]
        yield _damage_row("context", true, wrong, *sides)._replace(context=context)
    yield from _by_end(tables.ends())
    for name, own in tables.libraries.items():
        for row in (*_by_strand(tables.strands(own)), *_by_end(tables.ends(own))):
            yield row._replace(by=f"library_{row.by}", library=spreadsheet_text(name))


def _by_strand(counts: Counts) -> Iterator[DamageRow]:
    strands = np.stack(counts[:2], axis=-1).sum(axis=0)
    return (_damage_row("strand", *change, strands, strands) for change in _CHANGES)


def _by_end(counts: Counts) -> Iterator[DamageRow]:
    ends = np.stack(counts[:2], axis=-1)
    for (true, wrong), read, cycle in product(_CHANGES, range(2), range(END_CYCLES)):
        row = _damage_row("end", true, wrong, ends[read, cycle], ends[read, cycle])
        if row.calls:
            yield row._replace(read=read + 1, distance=cycle + 1, qscore=None)


def _damage_row(by: str, true: int, wrong: int, own: np.ndarray, other: np.ndarray) -> DamageRow:
    """The tables hold calls and errors by true and wrong base."""
    (calls, errors), (other_calls, other_errors) = own[true, wrong], other[3 - true, 3 - wrong]
    # As Picard's pre-adapter score: the excess, over the calls of both bases, and at most 100.
    excess = ratio(errors - other_errors, calls + other_calls)
    return DamageRow(
        *(by, f"{BASES[true]}>{BASES[wrong]}", None, None, None),
        *(round(calls), round(errors), ratio(errors, calls), ratio(other_errors, other_calls)),
        round(-10 * math.log10(max(excess, 1e-10)), 1),
    )


def indels(scan: Scan) -> Iterator[RepeatRow]:
    columns = RunTables(scan).indels
    for unit, length in np.argwhere(columns["reads"]).tolist():
        repeats, reads, pairs, found, _, alone, shared = (
            int(column[unit, length]) for column in columns.values()
        )
        yield RepeatRow(
            *(unit, length, repeats if unit else None, reads, found, ratio(found, reads)),
            *(pairs, alone, ratio(alone, 2 * pairs), shared, ratio(shared, pairs)),
        )
