"""What the sequence around a site would be by chance."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from miscall.errors import DataError
from miscall.formats import bases
from miscall.formats.reference import Reference
from miscall.formats.streams import StrPath, open_input
from miscall.logo.context_table import read_context_table
from miscall.logo.counts import Counts, count_kmers

Shares = NDArray[np.float64]

_SAMPLED_BASES = 30_000_000  # gives even an 8-mer's share to within about 5%
_STRETCH = 5_000  # short enough that the sample has thousands, from all over the genome
_STRETCHES_PER_BATCH = 400  # 2 Mbases at a time keep the memory low


@dataclass(frozen=True)
class Background:
    """`kmers` has an axis for each base of a k-mer that ends at the site, and sums to 1."""

    source: str  # "contexts", "calls", "reference" or "uniform"
    kmers: Shares

    @classmethod
    def of(cls, source: str, counts: NDArray[np.number]) -> "Background":
        """A k-mer that was never seen counts a half, which keeps folds and p-values finite."""
        floored = np.maximum(counts.astype(float), 0.5)
        return cls(source, floored / floored.sum())

    def last_bases(self, length: int) -> Shares:
        """The shares of the shorter k-mers that end at the site."""
        return np.asarray(self.kmers.sum(axis=tuple(range(self.kmers.ndim - length))))

    def composition(self) -> Shares:
        return np.asarray(_columns(self.kmers).mean(axis=0))

    def matrix(self, offsets: range, site_base: str | None = None) -> Shares:
        """The share of each base at each offset, around all sites or those with one base.

        Beyond the k-mer it is the mean composition.
        """
        kmers = self.kmers * [site_base in (None, base) for base in bases.BASES]
        known = dict(enumerate(_columns(kmers / kmers.sum()), 1 - kmers.ndim))
        elsewhere = self.composition()
        return np.array([known.get(offset, elsewhere) for offset in offsets])


def _columns(kmers: Shares) -> Shares:
    moved = (np.moveaxis(kmers, axis, 0) for axis in range(kmers.ndim))
    return np.array([shares.reshape(4, -1).sum(axis=1) for shares in moved])


def uniform_background(kmer_length: int) -> Background:
    return Background.of("uniform", np.ones((4,) * kmer_length))


def reference_background(
    reference: Reference, kmer_length: int, unstranded_share: float = 0
) -> Background:
    """Both strands count alike, except for the share of sites that were read forward by default.

    That matters where the strands differ, as they do in mitochondria.
    """
    forward: Counts = np.zeros((4,) * kmer_length, np.int64)
    pieces = _even_sample(reference, overlap=kmer_length - 1)
    while batch := b"N".join(islice(pieces, _STRETCHES_PER_BATCH)):
        codes = bases.encode(batch + b"N" * kmer_length)
        forward += count_kmers(sliding_window_view(codes, kmer_length))
    reverse = np.flip(forward).T
    mixed = (1 + unstranded_share) * forward + (1 - unstranded_share) * reverse
    return Background.of("reference", mixed)


def _even_sample(reference: Reference, overlap: int) -> Iterator[bytes]:
    """All of a small reference, and evenly spaced pieces of a large one."""
    contigs = reference.contigs
    stride = 1 + sum(map(reference.length, contigs)) // _SAMPLED_BASES
    pieces = (
        (contig, start, min(start + _STRETCH + overlap, length))
        for contig, length in zip(contigs, map(reference.length, contigs), strict=True)
        for start in range(0, length, _STRETCH)
    )
    return (reference.fetch(*piece) for piece in islice(pieces, 0, None, stride))


def contexts_background(path: StrPath, *, may_be_empty: bool = False) -> Background:
    """From the table of `errorpair-scan --contexts`: how many tested sites have each context."""
    with open_input(path) as source:
        [counts] = read_context_table(source, ["sites"])
    if not (counts.any() or may_be_empty):
        raise DataError(f"{source.name} lists no tested site; use the table of the same scan")
    return Background.of("contexts", counts)
