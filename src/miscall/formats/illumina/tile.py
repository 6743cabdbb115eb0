"""One tile's intensities, and the limits on their size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from miscall.errors import DataError
from miscall.formats.illumina.structure import ReadStructure

# Each limit is several times what any instrument that saves intensities reaches.
MAX_CYCLES = 1000
MAX_CLUSTERS = 10_000_000
MAX_BASES = 1_000_000_000
"""Cycles times clusters, in one tile."""
MAX_VALUE = 1e9

_PIECE = 1 << 22


@dataclass(frozen=True)
class Tile:
    lane: int
    number: int
    values: NDArray[Any]
    """[cycle, channel, cluster], integers or floats. Four zeros mean "not measured"."""
    xy: NDArray[np.int32]
    """[cluster, 2], as in read names. Without positions, x is 0 and y counts the clusters."""
    passed: NDArray[np.bool_]
    structure: ReadStructure

    @classmethod
    def of(
        cls, lane: int, number: int, values: NDArray[Any], xy: NDArray[np.int32] | None = None
    ) -> "Tile":
        """A tile of single reads, all of which passed the filter."""
        cycles, _, clusters = values.shape
        if xy is None:
            xy = np.zeros((clusters, 2), np.int32)
            xy[:, 1] = np.arange(1, clusters + 1)
        return cls(lane, number, values, xy, np.ones(clusters, bool), ReadStructure.single(cycles))

    @property
    def clusters(self) -> int:
        return len(self.xy)

    @property
    def name(self) -> str:
        return f"lane {self.lane}, tile {self.number}"

    @property
    def has_positions(self) -> bool:
        return self.clusters > 0 and bool(np.ptp(self.xy, axis=0).all())

    def select(self, rows: NDArray[np.intp]) -> "Tile":
        values = self.values.take(rows, axis=2)
        return replace(self, values=values, xy=self.xy[rows], passed=self.passed[rows])


TileWriter = Callable[[Tile], None]


def check_size(name: str, cycles: int, clusters: int) -> None:
    for count, limit, what in (
        (cycles, MAX_CYCLES, "cycles"),
        (clusters, MAX_CLUSTERS, "clusters in a tile"),
        (cycles * clusters, MAX_BASES, "bases (cycles × clusters) in a tile"),
    ):
        if count > limit:
            raise DataError(f"{name} has {count:,} {what}; the limit is {limit:,}")


def in_range(values: NDArray[Any]) -> bool:
    """False for NaN, infinity and numbers that no camera gives."""
    return values.size == 0 or bool(values.min() >= -MAX_VALUE and values.max() <= MAX_VALUE)


def read_array(stream: IO[bytes], name: str, dtype: str, count: int) -> NDArray[Any]:
    """Read in pieces, so that a false count in a header takes no more memory than the data."""
    data = bytearray()
    size = count * np.dtype(dtype).itemsize
    while len(data) < size:
        if not (piece := stream.read(min(_PIECE, size - len(data)))):
            raise DataError(f"{name} is truncated: it is shorter than its header says")
        data += piece
    return np.frombuffer(data, dtype)


def read_counted(stream: IO[bytes], name: str, dtype: str) -> NDArray[Any]:
    """A 32-bit count of clusters, then a value for each, then nothing."""
    count = int(read_array(stream, name, "<u4", 1)[0])
    check_size(name, 1, count)
    values = read_array(stream, name, dtype, count)
    expect_end(stream, name)
    return values


def expect_end(stream: IO[bytes], name: str) -> None:
    if stream.read(1):
        raise DataError(f"{name} is damaged: it is longer than its header says")
