"""The alleles that the reads are asked about."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from miscall.formats.bases import decode
from miscall.molecules._gatherer import QUERY
from miscall.molecules.terms import COMMONEST
from miscall.pileup.terms import Integers, Records

__all__ = ["QUERY", "Pool", "Queries", "query_rows"]


class Pool:
    """The bases that alleles add, each sequence once. A single base stands at its own code."""

    def __init__(self) -> None:
        self._codes = bytearray(range(COMMONEST + 1))
        self._offsets = {b"": 0} | {bytes([code]): code for code in self._codes}

    def offset_of(self, codes: bytes) -> int:
        if codes not in self._offsets:
            self._offsets[codes] = len(self._codes)
            self._codes += codes
        return self._offsets[codes]

    def array(self) -> NDArray[np.uint8]:
        return np.array(self._codes, np.uint8)


@dataclass(frozen=True)
class Queries:
    rows: Records  # QUERY, in order and distinct
    pool: NDArray[np.uint8]

    @classmethod
    def sorted_from(cls, rows: Records, pool: Pool) -> tuple[Self, NDArray[np.int32]]:
        """Also gives the place of each of `rows` among them."""
        words = rows.view(np.int64).reshape(-1, 2)
        order = np.lexsort(words.T[::-1])
        words = words[order]
        is_new = np.r_[True, (words[1:] != words[:-1]).any(axis=1)][: len(words)]
        places = np.empty(len(order), np.int32)
        places[order] = np.cumsum(is_new, dtype=np.int32) - 1
        return cls(words[is_new].ravel().view(QUERY), pool.array()), places

    def __len__(self) -> int:
        return len(self.rows)

    def added_bases(self, index: int) -> str:
        _, offset, _, added = self.rows[index].tolist()
        return decode(self.pool[offset : offset + added])


def query_rows(
    keys: Integers, bases: ArrayLike, removed: ArrayLike = 1, added: ArrayLike = 1
) -> Records:
    rows = np.zeros(len(keys), QUERY)
    rows["key"], rows["bases"], rows["removed"], rows["added"] = keys, bases, removed, added
    return rows
