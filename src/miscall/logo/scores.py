"""Letter heights and k-mer enrichment, from counts."""

from dataclasses import dataclass

import numpy as np
from Bio import motifs
from numpy.typing import NDArray

from miscall.formats import bases
from miscall.logo.background import Shares
from miscall.logo.counts import Counts
from miscall.stats._tails import log_binomial_tails

Heights = NDArray[np.float64]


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


def _biopython_motif(matrix: Counts) -> motifs.Motif:
    """A column with only N gets even counts, since it says nothing."""
    filled = np.where(matrix.any(axis=1, keepdims=True), matrix, 1)
    return motifs.Motif(counts=dict(zip(bases.BASES, filled.T.tolist(), strict=True)))


def frequencies(matrix: Counts) -> Shares:
    """The share of each base in each column."""
    shares = _biopython_motif(matrix).pwm
    return np.column_stack([shares[base] for base in bases.BASES])


def filled_shares(matrix: Counts, windows: int) -> Shares:
    """For each column, the share of the windows that have a base there."""
    return np.asarray(matrix.sum(axis=1, keepdims=True) / max(windows, 1))


def information(matrix: Counts, *, corrected: bool = True) -> Heights:
    """Each base's part of its column's bits: 2 less the entropy.

    A few sites agree by chance alone, which adds about 3 / (2n ln 2) bits to a column of n bases.
    """
    chance = 1.5 / np.maximum(matrix.sum(axis=1), 1) if corrected else 0
    bits = _biopython_motif(matrix).relative_entropy - chance / np.log(2)
    return np.asarray(frequencies(matrix) * bits.clip(0)[:, None])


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
