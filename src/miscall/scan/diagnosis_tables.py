"""The side tables of the diagnosis: --tiles, --damage and --indels."""

import math
from collections.abc import Iterator
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from miscall.formats.bases import BASES
from miscall.scan.background import ratio
from miscall.scan.counts import END_CYCLES
from miscall.scan.detect import Scan
from miscall.scan.run_tables import RunTables


class TileRow(NamedTuple):
    lane: int
    tile: str
    calls: int
    errors: int
    error_rate: float


class DamageRow(NamedTuple):
    by: str  # "strand", "context" or "end"
    substitution: str  # on the molecule's original strand
    context: str | None
    read: int | None
    distance: int | None
    calls: int
    errors: int
    error_rate: float
    complement_rate: float
    qscore: float | None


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


def tiles(scan: Scan) -> Iterator[TileRow]:
    names, counts = RunTables(scan).tiles
    for tile, calls, errors in zip(names, *(t.tolist() for t in counts[:2]), strict=True):
        yield TileRow(tile.lane, tile.name, round(calls), errors, ratio(errors, calls))


def damage(scan: Scan) -> Iterator[DamageRow]:
    tables = RunTables(scan)
    changes = list(permutations(range(4), 2)) if tables.is_whole else []
    strands, around = (
        np.stack(t[:2], axis=-1).sum(axis=0) for t in (tables.strands, tables.damage)
    )
    ends = np.stack(tables.ends[:2], axis=-1)
    for true, wrong in changes:
        yield _damage_row("strand", true, wrong, strands, strands)
    for (true, wrong), before, after in product(changes, range(4), range(4)):
        sides = around[before, :, after], around[3 - after, :, 3 - before]
        context = BASES[before] + BASES[true] + BASES[after]
        yield _damage_row("context", true, wrong, *sides)._replace(context=context)
    for (true, wrong), read, cycle in product(changes, range(2), range(END_CYCLES)):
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
