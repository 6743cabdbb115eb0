"""Where clusters lie (_pos.txt, locs, clocs), and whether they passed the vendor's filter."""

import struct

import numpy as np
from numpy.typing import NDArray

from miscall.errors import DataError
from miscall.formats.illumina.numbers import read_lines
from miscall.formats.illumina.tile import MAX_CLUSTERS, check_size, read_counted
from miscall.formats.streams import Source

LOCS_MAGIC = struct.pack("<If", 1, 1.0)
FILTER_MAGIC = struct.pack("<II", 0, 3)
_BIN_PIXELS, _BINS_IN_ROW = 25, 82
_MAX_PIXEL = 1e7
_POSITIONS = "cluster positions (_pos.txt, locs, clocs or Firecrest text)"


def read_positions(source: Source) -> NDArray[np.int32]:
    """[cluster, 2] as in read names: 10 × pixels + 1000, or Firecrest's own whole pixels."""
    head = source.stream.peek()
    if source.kind in ("text", "empty"):
        pixels, is_firecrest = _read_text(source)
        if is_firecrest:
            return np.rint(pixels).astype(np.int32)
    elif head.startswith(LOCS_MAGIC):
        source.stream.read(len(LOCS_MAGIC))
        pixels = read_counted(source.stream, source.name, "<c8").view("<f4").reshape(-1, 2)
    elif head.startswith(b"\x01"):
        pixels = _read_clocs(source)
    else:
        raise source.wrong_kind(_POSITIONS)
    if not (np.abs(pixels) < _MAX_PIXEL).all():
        raise DataError(f"{source.name} is damaged: it has a position far outside any tile")
    return np.asarray(np.floor(10 * pixels.astype(np.float64) + 1000.5), np.int32)


def _read_text(source: Source) -> tuple[NDArray[np.float64], bool]:
    parts, columns = [np.empty((0, 2))], 0
    for block in read_lines(source):
        table = block.numbers(columns, _POSITIONS)
        columns = table.shape[1]
        if columns not in (0, 2) and columns < 8:
            raise block.error(0, f"expected {_POSITIONS}")
        if columns:
            parts.append(table if columns == 2 else table[:, 2:4].copy())
        check_size(source.name, 1, sum(map(len, parts)))
    return np.concatenate(parts), columns > 2


def _read_clocs(source: Source) -> NDArray[np.float64]:
    data = source.stream.read(3 * MAX_CLUSTERS)
    counts, at = [], 5
    for _ in range(int.from_bytes(data[1:5], "little")):
        if at >= len(data):
            at += 1
            break
        counts.append(data[at])
        at += 1 + 2 * data[at]
    if at != len(data):
        raise DataError(f"{source.name} is truncated or damaged; expected {_POSITIONS}")
    bins = np.repeat(np.arange(len(counts)), np.array(counts, np.intp))
    starts = 6 + bins + 2 * np.arange(len(bins))
    tenths = np.frombuffer(data, np.uint8)[starts[:, None] + [0, 1]]
    corners = np.column_stack([bins % _BINS_IN_ROW, bins // _BINS_IN_ROW])
    return np.asarray(_BIN_PIXELS * corners + tenths / 10)


def read_filter(source: Source) -> NDArray[np.bool_]:
    if source.stream.read(len(FILTER_MAGIC)) != FILTER_MAGIC:
        raise DataError(f"{source.name} is damaged, or not a filter file of version 3")
    return np.asarray(read_counted(source.stream, source.name, "u1") & 1, bool)
