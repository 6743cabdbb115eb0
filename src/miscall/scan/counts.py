"""What the reads say at each site: all that a scan needs, whatever its mode."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.filters import SKIP_REASONS
from miscall.alignments.regions import CONTIG_SHIFT

TABLE_CYCLES = 1000  # later cycles are left out of the table by cycle
CONTEXTS = 5**5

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
MISMATCH, PAIRED_MISMATCH, TRIAL = range(3)
CALL = np.dtype(
    [
        ("cycle", "<u2"),
        *((name, "u1") for name in ("kind", "base", "reverse", "second_read", "quality", "mate")),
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
        return Block(self.sites[keep], self.calls[np.repeat(keep, self.sites["listed"])])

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
class ReadTotals:
    """Sums over the reads. Those of regions that don't overlap add up."""

    # Skipped for each of SKIP_REASONS, and last the reads used.
    reads: NDArray[np.int64] = zeros(len(SKIP_REASONS) + 1)
    # By [all calls, calls in pairs][first, second read][cycle].
    calls_by_cycle: NDArray[np.int64] = zeros(2, 2, TABLE_CYCLES)

    def __add__(self, other: "ReadTotals") -> "ReadTotals":
        return ReadTotals(self.reads + other.reads, self.calls_by_cycle + other.calls_by_cycle)
