"""BAM records to and from arrays. Encoding makes no Python object per read."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

PAIRED, PROPER, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE, FIRST, SECOND = (
    1 << bit for bit in range(8)
)
SECONDARY, FAILED, DUPLICATE, SUPPLEMENTARY = (1 << bit for bit in range(8, 12))
MATCH, INSERTION, DELETION, SKIP, SOFT_CLIP, HARD_CLIP, PADDING, EQUAL, DIFFERENT = range(9)

_FIXED = struct.Struct("<IiiBBHHHIiii")
_FIXED_COLUMNS = np.dtype([("", "<" + code) for code in _FIXED.format[1:]])


@dataclass(frozen=True)
class Rows:
    """Byte strings of any lengths, one to a row: whole records, or one part of each."""

    data: NDArray[np.uint8]
    used: NDArray[np.bool_]

    @classmethod
    def of(cls, values: NDArray[Any], sizes: ArrayLike | None = None) -> Self:
        """The first `sizes` bytes of each row of a matrix, or all of them."""
        data = np.ascontiguousarray(values).view(np.uint8)
        if sizes is None:
            return cls(data, np.ones(data.shape, bool))
        return cls(data, np.arange(data.shape[1]) < np.asarray(sizes)[:, None])

    @classmethod
    def of_strings(cls, strings: Sequence[bytes]) -> Self:
        return cls.of(np.array(strings, "S")[:, None], list(map(len, strings)))

    @classmethod
    def side_by_side(cls, parts: Sequence[Self]) -> Self:
        return cls(np.hstack([p.data for p in parts]), np.hstack([p.used for p in parts]))

    def __getitem__(self, rows: NDArray[Any] | slice) -> Self:
        return type(self)(self.data[rows], self.used[rows])

    def __add__(self, other: Self) -> Self:
        """These rows, then the other's."""
        count = len(self.data)
        shape = (count + len(other.data), max(self.data.shape[1], other.data.shape[1]))
        data, used = np.zeros(shape, np.uint8), np.zeros(shape, bool)
        for rows, part in ((slice(count), self), (slice(count, None), other)):
            data[rows, : part.data.shape[1]] = part.data
            used[rows, : part.data.shape[1]] = part.used
        return type(self)(data, used)

    def to_bytes(self) -> bytes:
        return self.data[self.used].tobytes()


def encode(
    names: Rows,
    bases: NDArray[np.uint8],
    qualities: NDArray[np.uint8],
    tags: Rows,
    *,
    flag: ArrayLike,
    lengths: NDArray[Any] | None = None,
    cigars: NDArray[Any] | None = None,
    place: tuple[ArrayLike, ArrayLike] = (-1, -1),
    mapq: ArrayLike = 0,
    mate_place: tuple[ArrayLike, ArrayLike] = (-1, -1),
    template_length: ArrayLike = 0,
) -> Rows:
    """A record for each row. A place is a contig's index and a position from 0.

    `bases` are IUPAC bits (A = 1 to T = 8), of which the first `lengths` count, or all. `cigars`
    hold `length << 4 | operation`; those of length 0 are left out. `tags` are as BAM stores them.
    """
    count, width = bases.shape
    if lengths is not None:
        bases = bases * (np.arange(width) < lengths[:, None])
    packed = bases[:, ::2] << 4
    packed[:, : width // 2] |= bases[:, 1::2]
    cigars = np.ascontiguousarray(np.zeros((count, 0)) if cigars is None else cigars, "<u4")
    covers = np.isin(cigars & 15, (MATCH, DELETION, SKIP, EQUAL, DIFFERENT))
    span = ((cigars >> 4) * covers).sum(axis=1, dtype=np.int64)
    fixed = np.zeros(count, _FIXED_COLUMNS)
    parts = [
        Rows.of(fixed[:, None]),
        names,
        Rows.of(np.zeros((count, 1), np.uint8)),
        Rows(cigars.view(np.uint8), np.repeat(cigars > 15, 4, axis=1)),
        Rows.of(packed, None if lengths is None else (lengths + 1) // 2),
        Rows.of(qualities, lengths),
        tags,
    ]
    operations, name_size = (cigars > 15).sum(axis=1), names.used.sum(axis=1) + 1
    length = width if lengths is None else lengths
    size = _FIXED.size - 4 + name_size + 4 * operations + (3 * length + 1) // 2
    bins = _index_bins(np.asarray(place[1]), place[1] + np.maximum(span, 1) - 1)
    columns = (size + tags.used.sum(axis=1), *place, name_size, mapq, bins, operations, flag)
    for at, column in enumerate((*columns, length, *mate_place, template_length)):
        fixed[f"f{at}"] = column  # the first part is a view of these
    return Rows.side_by_side(parts)


def _index_bins(first: NDArray[Any], last: NDArray[Any]) -> NDArray[Any]:
    """The smallest bin of the BAM index that holds each read."""
    bins = np.zeros_like(last)
    for level, shift in enumerate(range(26, 13, -3), 1):
        bins = np.where(first >> shift == last >> shift, 8**level // 7 + (first >> shift), bins)
    return bins


class Placement(NamedTuple):
    name: str
    flag: int
    contig: int
    position: int
    mapq: int
    cigar: tuple[int, ...]


def placements(chunk: bytes | bytearray) -> Iterator[Placement]:
    """Where each record of a chunk is aligned."""
    at = 0
    while at < len(chunk):
        size, contig, start, name_size, mapq, _, steps, flag, *_ = _FIXED.unpack_from(chunk, at)
        name_end = at + _FIXED.size + name_size
        name = chunk[at + _FIXED.size : name_end - 1].decode("latin-1")
        cigar = struct.unpack_from(f"<{steps}I", chunk, name_end)
        yield Placement(name, flag, contig, start, mapq, cigar)
        at += 4 + size
