"""Letter heights and k-mer enrichment, from counts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.formats import bases
from miscall.logo.background import Shares
from miscall.logo.counts import Counts
from miscall.stats._tails import log_binomial_tails

Heights = NDArray[np.float64]

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Kmer:
    """A k-mer that ends at the site. The fields are the columns of the k-mer table."""

    kmer: str
    sites: int
    expected: float
    fold: float
    p: float
    p_adjusted: float
    log10_p: float


def frequencies(matrix: Counts) -> Shares:
    """The share of each base in each column; even shares where a column has only N."""
    totals = matrix.sum(axis=1, keepdims=True)
    return np.where(totals > 0, matrix / np.maximum(totals, 1), 0.25)


def information(matrix: Counts, *, corrected: bool = True) -> Heights:
    """Each base's part of its column's bits: 2 less the entropy.

    A few sites agree by chance alone, which adds about 3 / (2n ln 2) bits to a column of n bases.
    """
    shares = frequencies(matrix)
    chance = 1.5 / np.maximum(matrix.sum(axis=1), 1) if corrected else 0
    entropy = -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1)
    bits = 2 - entropy - chance / np.log(2)
    return np.asarray(shares * bits.clip(0)[:, None])


def enrichment(matrix: Counts, background: Shares) -> Heights:
    """Observed less expected share, in percent. In a log ratio, absent bases dwarf the motif."""
    observed = matrix.any(axis=1, keepdims=True)
    return np.where(observed, 100 * (frequencies(matrix) - background), 0)


def rank_kmers(counts: Counts, background: Shares) -> list[Kmer]:
    """The k-mers seen at a site, by their one-sided binomial test, the most enriched first."""
    seen = counts > 0
    sites, shares, total = counts[seen], background[seen], int(counts.sum())
    log_p = log_binomial_tails(sites, np.full(len(sites), total), shares)
    kmers = [
        Kmer(
            kmer=bases.decode(codes),
            sites=int(count),
            expected=float(total * share),
            fold=float(count / (total * share)),
            p=float(np.exp(log)),
            p_adjusted=float(min(np.exp(log) * counts.size, 1)),
            log10_p=float(log / np.log(10)),
        )
        for codes, count, share, log in zip(np.argwhere(seen), sites, shares, log_p, strict=True)
    ]
    return sorted(kmers, key=lambda kmer: (kmer.log10_p, -kmer.fold))
