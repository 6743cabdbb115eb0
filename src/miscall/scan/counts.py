"""What the reads say at each site: all that a scan needs, whatever its mode."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from functools import reduce
from operator import add
from typing import Self

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.filters import SKIP_REASONS
from miscall.alignments.regions import CONTIG_SHIFT
from miscall.formats.read_names import Tile
from miscall.formats.survey import Survey

VERSION = 3  # of saved counts
LIBRARIES = 16  # with the unnamed one; more are pooled
TABLE_CYCLES = 1000  # later cycles are left out of the table by cycle
CONTEXTS = 5**5
END_CYCLES = 10  # ancient DNA's damage fades within so many bases of a fragment's end
LONGEST_TABLED_UNIT = 4  # longer units hardly slip
LONGEST_TABLED_REPEAT = 30  # bases; longer repeats count as this long

# A row for each covered site where the reference has A, C, G or T.
SITE = np.dtype(
    [
        ("contig", "<i4"),
        ("position", "<i4"),
        ("context", "<i4"),  # the reference from -2 to +2, as five digits in base 5
        ("calls", "<i4", 2),  # by forward and by reverse reads
        ("pairs", "<i4"),  # molecules of which both mates make a call
        ("listed", "<i4"),  # how many rows of CALL belong to this site
    ]
)
# Matches are only counted; a MISMATCH is listed. One in overlapping mates is listed once more, as
# PAIRED_MISMATCH with the base of its `mate`. For the quality null every call or pair is also
# listed, as a TRIAL whose `mate` is the mate's quality.
# GAINED bases lie before their site, and LOST ones start at it; their `mate` is SAME_GAP, NO_GAP or
# NO_MATE. A REPEAT of the reference starts at its site.
# A MISMATCH has its library's number as `mate`. In the last END_CYCLES of an unpaired read, its
# `length` is its place from the end, from 1.
MISMATCH, PAIRED_MISMATCH, TRIAL, GAINED, LOST, REPEAT = range(6)
CALL = np.dtype(
    [
        ("cycle", "<u2"),
        *((name, "u1") for name in ("kind", "base", "reverse", "second_read", "quality", "mate")),
        ("tile", "<u4"),  # of a MISMATCH, as Tile.id
        ("hairpin", "u1"),  # whether a MISMATCH has that mark
        ("length", "u1"),  # of an indel
        ("unit", "u1"),  # the lengths of a tandem repeat's unit and of all of it, or 0
        ("repeat", "u1"),
    ]
)


def zeros(*shape: int) -> NDArray[np.int64]:
    """A dataclass's field that starts as a table of zeros."""
    return field(default_factory=lambda: np.zeros(shape, np.int64))


def keys_of(rows: NDArray[np.void]) -> NDArray[np.int64]:
    return np.asarray((rows["contig"].astype(np.int64) << CONTIG_SHIFT) + rows["position"])


@dataclass(frozen=True)
class Block:
    """Rows in coordinate order, and the calls that they list, in the same order."""

    sites: NDArray[np.void]
    calls: NDArray[np.void]

    def split(self, rows: int) -> tuple["Block", "Block"]:
        listed = int(self.sites["listed"][:rows].sum())
        return (
            Block(self.sites[:rows], self.calls[:listed]),
            Block(self.sites[rows:], self.calls[listed:]),
        )

    def select(self, keep: NDArray[np.bool_]) -> "Block":
        """On records, `compress` is several times as fast as a mask."""
        listed = np.repeat(keep, self.sites["listed"])
        return Block(self.sites.compress(keep), self.calls.compress(listed))

    def __add__(self, other: "Block") -> "Block":
        return Block(_join(self.sites, other.sites), _join(self.calls, other.calls))


def _join(first: NDArray[np.void], second: NDArray[np.void]) -> NDArray[np.void]:
    """As bytes, which NumPy copies many times faster than records."""
    return np.append(first.view(np.uint8), second.view(np.uint8)).view(first.dtype)


EMPTY_BLOCK = Block(np.empty(0, SITE), np.empty(0, CALL))


class BlockCursor:
    """Hands out a stream of blocks, up to one key after another."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._blocks = iter(blocks)
        self._rest: Block | None = None

    def before(self, key: int) -> Iterator[Block]:
        while block := self._rest or next(self._blocks, None):
            taken, rest = block.split(int(np.searchsorted(keys_of(block.sites), key)))
            self._rest = rest if len(rest.sites) else None
            if len(taken.sites):
                yield taken
            if self._rest:
                return


@dataclass(frozen=True)
class Sums:
    """Tables that add up, field by field."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @classmethod
    def of(cls, parts: Iterable[Self]) -> Self:
        return reduce(add, parts)


@dataclass(frozen=True)
class Denominators(Sums):
    """The base calls among which the diagnosis finds its errors."""

    # By library, [outside, inside an overlap], read and stated quality; scaled up from a sample.
    qualities: NDArray[np.int64] = zeros(LIBRARIES, 2, 2, 256)
    # By library, read, cycle, and the true base as it was read. The end of an unpaired read counts
    # as the start of a read 2.
    ends: NDArray[np.int64] = zeros(LIBRARIES, 2, END_CYCLES, 4)
    # By read, and the true base between its neighbours on the molecule's original strand.
    contexts: NDArray[np.int64] = zeros(2, 125)
    # Molecules at a sample of sites, and a sum that equals them where both strands are as likely.
    balance: NDArray[np.int64] = zeros(2)
    tiles: Counter[Tile] = field(default_factory=Counter)
    libraries: Counter[tuple[int, str]] = field(default_factory=Counter)  # by number and name


@dataclass(frozen=True)
class ReadTotals(Sums):
    """Sums over the reads. Those of regions that don't overlap add up."""

    # Skipped for each of SKIP_REASONS, and last the reads used.
    reads: NDArray[np.int64] = zeros(len(SKIP_REASONS) + 1)
    # By [all calls, calls in pairs][first, second read][cycle].
    calls_by_cycle: NDArray[np.int64] = zeros(2, 2, TABLE_CYCLES)
    denominators: Denominators = field(default_factory=Denominators)
    survey: Survey = field(default_factory=Survey)
