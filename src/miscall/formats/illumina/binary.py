"""Our binary form of tiles: quick in a pipe, and nothing is rounded.

After the magic bytes and a version byte, each tile is "T", a header, then x and y (int32), the
pass flags (a byte each) and the values (float32), little-endian. "E" ends the stream.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from miscall.errors import DataError
from miscall.formats.illumina.structure import ReadStructure
from miscall.formats.illumina.tile import (
    Tile,
    TileWriter,
    check_size,
    expect_end,
    in_range,
    read_array,
)

MAGIC = b"\0MISCALL-TILES"
_VERSION = 1
_HEADER = struct.Struct("<III36s")  # lane, tile, clusters, read structure


@contextmanager
def binary_writer(stream: IO[bytes]) -> Iterator[TileWriter]:
    """The end mark is left out after a failure, so that a reader sees the cut."""

    def write(tile: Tile) -> None:
        structure = str(tile.structure).encode()
        stream.write(b"T" + _HEADER.pack(tile.lane, tile.number, tile.clusters, structure))
        stream.write(tile.xy.astype("<i4").tobytes() + tile.passed.tobytes())
        for cycle in tile.values:
            stream.write(np.ascontiguousarray(cycle, "<f4").tobytes())

    stream.write(MAGIC + bytes([_VERSION]))
    yield write
    stream.write(b"E")


def read_binary(stream: IO[bytes], name: str) -> Iterator[Tile]:
    version = read_array(stream, name, "u1", len(MAGIC) + 1)[-1]
    if version > _VERSION:
        raise DataError(f"{name} has format version {version}, from a newer miscall; upgrade")
    while (mark := stream.read(1)) == b"T":
        yield _read_tile(stream, name)
    if mark != b"E":
        raise DataError(f"{name} is {'damaged' if mark else 'truncated'}; make it again")
    expect_end(stream, name)


def _read_tile(stream: IO[bytes], name: str) -> Tile:
    header = read_array(stream, name, "u1", _HEADER.size).tobytes()
    lane, number, clusters, text = _HEADER.unpack(header)
    try:
        structure = ReadStructure.parse(text.rstrip(b"\0").decode())
    except ValueError:
        raise DataError(f"{name} is damaged; make it again") from None
    check_size(name, structure.cycles, clusters)
    xy = read_array(stream, name, "<i4", 2 * clusters).reshape(clusters, 2)
    passed = read_array(stream, name, "u1", clusters) != 0
    values = read_array(stream, name, "<f4", structure.cycles * 4 * clusters)
    if not in_range(values):
        raise DataError(f"{name} is damaged; make it again")
    return Tile(lane, number, values.reshape(structure.cycles, 4, clusters), xy, passed, structure)
