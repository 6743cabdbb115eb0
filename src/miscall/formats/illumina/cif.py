"""RTA's cluster intensity files."""

import struct
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from miscall.errors import DataError
from miscall.formats.illumina.tile import check_size, expect_end, in_range, read_array
from miscall.formats.streams import Source

MAGIC = b"CIF"
_HEADER = struct.Struct("<3sBBHHI")
_WIDEST_INTEGER, _SMALLEST_FLOAT = 1 << 27, 1e-30


class CifHeader(NamedTuple):
    name: str
    width: int
    first_cycle: int
    cycles: int
    clusters: int


def read_header(source: Source) -> CifHeader:
    header = read_array(source.stream, source.name, "u1", _HEADER.size).tobytes()
    magic, version, width, first, cycles, clusters = _HEADER.unpack(header)
    if magic != MAGIC or version != 1 or width not in (1, 2, 4) or cycles == 0:
        raise DataError(f"{source.name} is damaged, or not a CIF file of version 1")
    check_size(source.name, cycles, clusters)
    return CifHeader(source.name, width, first, cycles, clusters)


def room_for(headers: Sequence[CifHeader], floats: bool) -> NDArray[Any]:
    """An empty [cycle, channel, cluster] for one tile's files, in order, if they fit together."""
    first = headers[0]
    expected = first.first_cycle
    for name, _, start, cycles, clusters in headers:
        if start != expected:
            problem = f"cycle {expected} is missing" if start > expected else "a cycle comes twice"
            raise DataError(f"{name} starts at cycle {start}: {problem} for this tile")
        if clusters != first.clusters:
            raise DataError(
                f"{name} has {clusters:,} clusters but {first.name} has {first.clusters:,}"
            )
        expected += cycles
        check_size(name, expected - first.first_cycle, clusters)
    narrow = not floats and all(header.width <= 2 for header in headers)
    shape = expected - first.first_cycle, 4, first.clusters
    return np.empty(shape, np.int16 if narrow else np.float32)


def read_values(source: Source, header: CifHeader, values: NDArray[Any]) -> None:
    """Fill `values` from what follows the header."""
    for cycle in values:
        stored = read_array(source.stream, source.name, f"<i{header.width}", cycle.size)
        numbers = _wide_values(stored, source.name) if header.width == 4 else stored
        cycle[:] = numbers.reshape(cycle.shape)
    expect_end(source.stream, source.name)


def _wide_values(integers: NDArray[np.int32], name: str) -> NDArray[Any]:
    """Programs differ on whether 4 bytes are an integer or a float, but only one reading is sane.

    Any float from 1e-30 up, read as an integer, is over 200 million.
    """
    if ((integers > -_WIDEST_INTEGER) & (integers < _WIDEST_INTEGER)).all():
        return integers
    floats = integers.view("<f4")
    if not in_range(floats) or ((floats != 0) & (np.abs(floats) < _SMALLEST_FLOAT)).any():
        raise DataError(f"{name} is damaged: its 4-byte values make no sense as integers or floats")
    return floats


def write_cif(stream: IO[bytes], values: NDArray[Any], first_cycle: int = 1) -> None:
    cycles, _, clusters = values.shape
    stream.write(_HEADER.pack(MAGIC, 1, 2, first_cycle, cycles, clusters))
    stream.write(np.rint(values).clip(-(2**15), 2**15 - 1).astype("<i2").tobytes())
