"""What the windows around a set of sites hold, counted without keeping them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from miscall.formats import bases

Counts = NDArray[np.int64]

_CODES = bases.N + 1
_WINDOWS_PER_BATCH = 10_000  # at most 2 Mbases at a time


@dataclass(frozen=True)
class WindowCounts:
    """`by_site_base[base at the site, column, base]` counts N too, as the fifth base.

    `kmers` has an axis for each base of the k-mer that ends at the site.
    """

    offsets: range
    by_site_base: Counts
    kmers: Counts

    def matrix(self, site_base: str | None = None) -> Counts:
        """A, C, G and T at each offset, over all sites or those with one base at the site."""
        return self._with(site_base)[:, : bases.N]

    def sites(self, site_base: str | None = None) -> int:
        return int(self._with(site_base)[0].sum())

    def _with(self, site_base: str | None) -> Counts:
        if site_base is None:
            return np.asarray(self.by_site_base.sum(axis=0))
        return np.asarray(self.by_site_base[bases.BASES.index(site_base)])


def count_windows(windows: Iterable[bytes], offsets: range, kmer_length: int) -> WindowCounts:
    """Each window holds a letter for each offset. Offset 0 is the site."""
    width, site = len(offsets), offsets.index(0)
    by_site_base = np.zeros((_CODES, width, _CODES), np.int64)
    kmers = np.zeros((4,) * kmer_length, np.int64)
    remaining = iter(windows)
    while batch := b"".join(islice(remaining, _WINDOWS_PER_BATCH)):
        codes = bases.encode(batch).reshape(-1, width)
        np.add.at(by_site_base, (codes[:, site, None], np.arange(width), codes), 1)
        kmers += count_kmers(codes[:, site + 1 - kmer_length : site + 1])
    return WindowCounts(offsets, by_site_base, kmers)


def count_errors(errors: Counts, calls: Counts, kmer_length: int) -> WindowCounts:
    """Take each of a run's wrong base calls for a site, with its context as the window.

    The logo shows where they would fall if all contexts were equally common, so that the
    sample's composition can't pass for the instrument's motif. The k-mers are counted as found.
    """
    width, total = errors.ndim, errors.sum()
    # One more error at the run's rate keeps a rare context's rate from being wild.
    rates = (errors + 1) / (calls + max(calls.sum(), 1) / max(total, 1))
    evened = np.rint(total * rates / rates.sum()).astype(np.int64)
    codes = np.indices(errors.shape).reshape(width, -1).T
    by_site_base = np.zeros((_CODES, width, _CODES), np.int64)
    np.add.at(by_site_base, (codes[:, -1:], np.arange(width), codes), evened.reshape(-1, 1))
    kmers = errors.sum(axis=tuple(range(width - kmer_length)))
    return WindowCounts(range(1 - width, 1), by_site_base, kmers)


def count_kmers(kmers: NDArray[np.uint8]) -> Counts:
    """Count rows of base codes, leaving out those that hold an N."""
    length = kmers.shape[1]
    index = np.zeros(len(kmers), np.int32)
    for column in kmers.T:
        index *= _CODES
        index += column
    counts = np.bincount(index, minlength=_CODES**length).reshape((_CODES,) * length)
    return np.asarray(counts[(slice(bases.N),) * length])
