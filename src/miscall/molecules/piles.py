"""Gather the molecules over some alleles."""

import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from miscall.alignments.filters import SKIP_REASONS
from miscall.formats.intervals import merge_intervals
from miscall.molecules._gatherer import ALLELE, MOLECULE, Gatherer
from miscall.molecules._sums import totals
from miscall.molecules.queries import Queries
from miscall.molecules.terms import OVERHANG, Mark
from miscall.pileup import Part, Pileup
from miscall.pileup.terms import Floats, Integers, Mask, Records

_BATCHES, _ALL_BATCHES = (1 << 18, 1 << 21), 1 << 24  # bytes of molecules


class Piles:
    """Some alleles, and their molecules end to end. `piles["mapq"]` is a column of those."""

    def __init__(self, alleles: Records, molecules: Records, keys: Integers) -> None:
        self.alleles, self.molecules, self.keys = alleles, molecules, keys
        self._columns: dict[str, NDArray[Any]] = {}

    @classmethod
    def joined(cls, parts: Sequence["Piles"]) -> "Piles":
        parts = sorted(parts, key=lambda part: part.alleles["query"][0])
        return cls(
            np.frombuffer(b"".join(part.alleles.data for part in parts), ALLELE),
            np.frombuffer(b"".join(part.molecules.data for part in parts), MOLECULE),
            np.concatenate([np.empty(0, np.int64), *(part.keys for part in parts)]),
        )

    @classmethod
    def example(cls) -> "Piles":
        """One allele, with one molecule that shows it."""
        alleles, molecules = np.zeros(1, ALLELE), np.ones(1, MOLECULE)
        alleles["rows"] = alleles["base"] = 1
        return cls(alleles, molecules, np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self.alleles)

    def __getitem__(self, field: str) -> NDArray[Any]:
        """A field of two values comes as two rows."""
        if field not in self._columns:
            self._columns[field] = np.ascontiguousarray(self.molecules[field].T)
        return self._columns[field]

    def has(self, marks: Mark) -> Mask:
        return np.asarray(self["marks"] & int(marks) != 0)

    def each(self, values: NDArray[Any]) -> NDArray[Any]:
        """Give each molecule its allele's value."""
        return np.repeat(values, self.rows)

    def total(self, values: NDArray[Any]) -> Floats:
        """For each allele, the sum over its molecules."""
        return totals(self.rows, self["weight"], values)

    def mean(self, values: NDArray[Any], among: Mask) -> Floats:
        """0 where there is none."""
        return np.asarray(self.total(values * among) / self.total(among).clip(1e-9))

    @cached_property
    def rows(self) -> Integers:
        """How many molecules each allele has."""
        return self.alleles["rows"].astype(np.int64)

    @cached_property
    def shows(self) -> Mask:
        """Whether a direction of each molecule shows the allele."""
        return np.asarray((self["calls"][0] > 0) | (self["calls"][1] > 0))

    @cached_property
    def is_indel(self) -> Mask:
        return np.asarray(self.alleles["length"] != 0)

    @cached_property
    def changes(self) -> Integers:
        """Four times the reference's base plus the allele's. The other strand's is 15 less that."""
        bases = self.alleles["context"][:, 2].astype(np.int64) & 3
        return np.where(self.is_indel, 0, 4 * bases + self.alleles["base"])

    @cached_property
    def nearer_end(self) -> NDArray[np.uint16]:
        """The bases from the site to the nearer end of each molecule."""
        return np.asarray(np.minimum(*self["ends"]))

    def neighbours(self, offset: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The base at that offset from each allele, on the top and on the bottom strand."""
        context = self.alleles["context"] & 3
        return context[:, 2 + offset], 3 - context[:, 2 - offset]


def gather(
    reads: Pileup,
    queries: Mapping[str, Queries],
    take: Callable[[str, Piles], object],
    most: int,
    *,
    may_estimate: bool = False,
) -> Counter[str]:
    """Threads hand `take` a sample and piles for its queries, in no set order.

    Of each kind of molecule that lacks an allele, about `most` get a row. If it `may_estimate`,
    those of a very deep pile are counted in a draw of it. Returns the number of reads over a query
    that were used, or skipped for each reason.
    """

    def new_gatherer(part: Part) -> Gatherer:
        its = queries[part.sample]

        def consume(alleles: Records, molecules: Records) -> None:
            alleles = alleles[alleles["rows"] > 0]
            if len(alleles):
                take(part.sample, Piles(alleles, molecules, its.rows["key"][alleles["query"]]))

        return Gatherer(part, its.rows, its.pool, most, consume, batch, may_estimate)

    # A larger batch spreads NumPy's cost for each call, but every sample fills one.
    batch = int(np.clip(_ALL_BATCHES // len(queries), *_BATCHES))
    distinct = {id(its): its.rows["key"] for its in queries.values()}
    keys = np.concatenate(list(distinct.values()))
    ranges = merge_intervals(np.column_stack((keys, keys + 1)), 2 * OVERHANG)
    gatherers = reads.walk_samples(new_gatherer, ranges, OVERHANG + 1)
    counts = np.sum([gatherer.spanning for gatherer in gatherers], axis=0)
    return Counter(dict(zip((*SKIP_REASONS, "used"), counts.tolist(), strict=True)))


def gather_whole(
    reads: Pileup, queries: Mapping[str, Queries], most: int
) -> Iterator[tuple[str, Piles]]:
    """For a survey: all the piles of each sample in turn. The others wait in a temporary file."""
    offsets, lock = defaultdict(list), threading.Lock()
    with tempfile.TemporaryFile() as waiting:

        def put(sample: str, piles: Piles) -> None:
            with lock:
                offsets[sample].append(waiting.tell())
                for array in (piles.alleles, piles.molecules, piles.keys):
                    np.save(waiting, array)

        def get(offset: int) -> Piles:
            waiting.seek(offset)
            return Piles(np.load(waiting), np.load(waiting), np.load(waiting))

        gather(reads, queries, put, most, may_estimate=True)
        for sample in queries:
            yield sample, Piles.joined(list(map(get, offsets[sample])))
