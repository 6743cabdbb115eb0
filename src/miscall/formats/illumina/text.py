"""Intensities as text: Firecrest (a line for each cluster) and IPAR (cycle by cycle)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from miscall.errors import DataError
from miscall.formats.illumina import _text
from miscall.formats.illumina.numbers import Lines, read_lines
from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.illumina.tile import Tile, check_size
from miscall.formats.streams import Source

IPAR_MAGIC = b"#CH4"
_FIRECREST = "Firecrest intensities (whole lane, tile, x and y, then four numbers for each cycle)"
_SPOOLED_BYTES = 1 << 25
_VALUES_PER_WRITE = 1 << 18
_NOTE = re.compile(r"#miscall\s+(\d{1,10})\s+(\d{1,10})\s+(reads|passed)\s+(\w+)", re.ASCII)
_FLAGS_PER_NOTE = 1000

_Notes = dict[tuple[int, int, str], list[str]]


def read_firecrest(source: Source) -> Iterator[Tile]:
    """A tile for each run of lines with the same lane and tile."""
    notes: _Notes = defaultdict(list)
    pieces = _firecrest_pieces(source, notes)
    for (lane, number), run in groupby(pieces, key=lambda piece: piece[0]):
        # Kept in no variable, so that the tile's memory is freed as soon as the caller drops it.
        yield _with_notes(source.name, _join(source.name, lane, number, run), notes)


def _with_notes(name: str, tile: Tile, notes: _Notes) -> Tile:
    structure, flags = (
        "".join(notes.pop((tile.lane, tile.number, kind), [])) for kind in ("reads", "passed")
    )
    try:
        if structure:
            tile = replace(tile, structure=ReadStructure.parse(structure))
        if flags:
            tile = replace(tile, passed=np.frombuffer(flags.encode(), np.uint8) == ord("1"))
        if (tile.structure.cycles, len(tile.passed)) == tile.values.shape[::2]:
            return tile
    except ValueError:
        pass
    raise DataError(f"{name}: {tile.name} doesn't fit its #miscall lines; is the file truncated?")


def _firecrest_pieces(
    source: Source, notes: _Notes
) -> Iterator[tuple[tuple[int, int], NDArray[np.float64]]]:
    columns = None
    for block in read_lines(source):
        for note in filter(None, map(_NOTE.match, block.lines)):
            notes[int(note[1]), int(note[2]), note[3]].append(note[4])
        table = block.numbers(columns, _FIRECREST)
        if not len(table):
            continue
        columns = table.shape[1]
        ids = table[:, :2]
        faulty = (ids < 0).any(axis=1) | (table[:, :4] % 1).any(axis=1)
        faulty |= columns < 8 or columns % 4 != 0
        if faulty.any():
            raise block.error(list(block.rows())[faulty.argmax()][0], f"expected {_FIRECREST}")
        changes = np.flatnonzero(np.diff(ids, axis=0).any(axis=1)) + 1
        for start, stop in pairwise([0, *changes, len(table)]):
            yield (int(ids[start, 0]), int(ids[start, 1])), table[start:stop]


def _join(
    name: str, lane: int, number: int, pieces: Iterator[tuple[object, NDArray[np.float64]]]
) -> Tile:
    """The pieces of a large tile wait in a file, since joining them in memory takes it twice."""
    places, clusters = [], 0
    with SpooledTemporaryFile(_SPOOLED_BYTES, prefix="miscall-") as spool:
        for _, table in pieces:
            clusters += len(table)
            cycles = table.shape[1] // 4 - 1
            check_size(name, cycles, clusters)
            places.append(table[:, 2:4].astype(np.int32))
            spool.write(np.ascontiguousarray(table[:, 4:].T, np.float32).data)
        spool.seek(0)
        values = np.empty((cycles, 4, clusters), np.float32)
        for start, stop in pairwise(accumulate(map(len, places), initial=0)):
            piece = np.frombuffer(spool.read(16 * cycles * (stop - start)), np.float32)
            values[:, :, start:stop] = piece.reshape(cycles, 4, -1)
    return Tile.of(lane, number, values, np.concatenate(places))


def write_firecrest(stream: IO[bytes], tile: Tile) -> None:
    """Tabs between cycles, spaces between channels, one decimal.

    Firecrest has no place for mates or failed clusters. A tile that has them starts with comment
    lines, so that they are not lost in a pipe.
    """
    note = b"#miscall\t%d\t%d\t%%s\t%%s\n" % (tile.lane, tile.number)
    if len(tile.structure.segments) > 1:
        stream.write(note % (b"reads", str(tile.structure).encode()))
    if not tile.passed.all():
        flags = (tile.passed + np.uint8(ord("0"))).tobytes()
        for start in range(0, len(flags), _FLAGS_PER_NOTE):
            stream.write(note % (b"passed", flags[start : start + _FLAGS_PER_NOTE]))
    step = max(1, _VALUES_PER_WRITE // (4 * len(tile.values)))
    for start in range(0, tile.clusters, step):
        values = tile.values[:, :, start : start + step].astype(np.float32)
        xy = np.ascontiguousarray(tile.xy[start : start + step])
        stream.write(_text.format_lines(tile.lane, tile.number, xy, values))


def read_ipar(source: Source) -> NDArray[np.float32]:
    """The values [cycle, channel, cluster]. The header's count is ignored: it may be too high."""
    cycles: list[NDArray[np.float32]] = []
    pending: list[NDArray[np.float64]] = []
    for block in read_lines(source):
        start = 0
        ends = [at for at, line in enumerate(block.lines) if line.startswith("#END CYCLE")]
        for stop in [*ends, len(block.lines)]:
            part = Lines(block.name, block.start + start, block.lines[start:stop])
            pending.append(part.numbers(4, "four intensities"))
            check_size(source.name, len(cycles), sum(map(len, pending)))
            if stop < len(block.lines):
                cycles.append(np.concatenate(pending).T.astype(np.float32))
                pending = []
                _check_cycle(block, stop, cycles)
            start = stop + 1
    if any(map(len, pending)) or not cycles:
        raise DataError(f"{source.name} is truncated: its last cycle has no #END CYCLE line")
    check_size(source.name, len(cycles), cycles[0].shape[1])
    return np.ascontiguousarray(cycles)


def _check_cycle(block: Lines, index: int, cycles: list[NDArray[np.float32]]) -> None:
    first, last = cycles[0].shape[1], cycles[-1].shape[1]
    if first != last:
        raise block.error(index, f"this cycle has {last:,} clusters but the first has {first:,}")
