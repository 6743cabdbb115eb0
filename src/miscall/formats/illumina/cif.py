"""RTA's cluster intensity files."""

import struct
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from miscall.errors import DataError
from miscall.formats.illumina.tile import check_size, expect_end, read_array
from miscall.formats.streams import Source

MAGIC = b"CIF"
_HEADER = struct.Struct("<3sBBHHI")


def read_cif(source: Source) -> tuple[int, NDArray[Any]]:
    """The number of the first cycle, and the values [cycle, channel, cluster]."""
    name, stream = source.name, source.stream
    header = read_array(stream, name, "u1", _HEADER.size).tobytes()
    magic, version, width, first, cycles, clusters = _HEADER.unpack(header)
    if magic != MAGIC or version != 1 or width not in (1, 2, 4) or cycles == 0:
        raise DataError(f"{name} is damaged, or not a CIF file of version 1")
    check_size(name, cycles, clusters)
    values = read_array(stream, name, f"<i{width}", cycles * 4 * clusters)
    expect_end(stream, name)
    return first, values.reshape(cycles, 4, clusters)


def join_cycles(parts: Sequence[tuple[str, int, NDArray[Any]]]) -> NDArray[Any]:
    """Join one tile's files, each given as its name, first cycle and values."""
    parts = sorted(parts, key=lambda part: part[1])
    first_name, expected, first_values = parts[0]
    for name, first, values in parts:
        if first != expected:
            problem = f"cycle {expected} is missing" if first > expected else "a cycle comes twice"
            raise DataError(f"{name} starts at cycle {first}: {problem} for this tile")
        if values.shape[2] != first_values.shape[2]:
            raise DataError(
                f"{name} has {values.shape[2]:,} clusters but {first_name} has "
                f"{first_values.shape[2]:,}"
            )
        expected += len(values)
    return np.concatenate([values for _, _, values in parts]) if parts[1:] else first_values


def write_cif(stream: IO[bytes], values: NDArray[Any], first_cycle: int = 1) -> None:
    cycles, _, clusters = values.shape
    stream.write(_HEADER.pack(MAGIC, 1, 2, first_cycle, cycles, clusters))
    stream.write(np.rint(values).clip(-(2**15), 2**15 - 1).astype("<i2").tobytes())
