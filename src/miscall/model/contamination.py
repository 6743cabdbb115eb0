"""The share of a diploid sample's reads that come from another individual.

Where the sample is homozygous for a variant, only another's reads show the reference. A tumour's
subclones and a mixed infection add alleles, but have no such sites beside heterozygous ones.
"""

import numpy as np

from miscall.molecules.piles import Piles
from miscall.pileup.terms import GOOD_QUALITY, Floats

SHARES = np.r_[0, np.geomspace(0.005, 0.35, 40)]
CONTAMINATED = 0.02  # clean samples are estimated below this
# Another person's chances of 0, 1 or 2 reference alleles at such a site.
_GENOTYPES = np.array([0.45, 0.4, 0.15])
_MISREAD = 0.002  # of the molecules show the reference at any homozygous site
_ODD_SITES = 0.03  # have any fraction, as where reads are misplaced
HETEROZYGOUS = (0.3, 0.7)
# A tumour that has lost one copy of a stretch has no heterozygous site within so many bases.
_NEARBY = 20_000
_MOST_HOMOZYGOUS = 4  # for each heterozygous site; a virus far from its reference has many more
LEAST_SITES, LEAST_DEPTH = 8, 10


def contamination(piles: Piles, is_variant: np.ndarray) -> float | None:
    """None where it can't be measured, as in a haploid genome or at a low depth."""
    is_good = piles["quality"].max(axis=0) >= GOOD_QUALITY
    showing, depth = piles.total(is_good & piles.shows), piles.total(is_good)
    is_used = is_variant & ~piles.is_indel & (depth >= LEAST_DEPTH)
    fraction, (low, high) = showing / depth.clip(1), HETEROZYGOUS
    heterozygous = piles.keys[is_used & (fraction >= low) & (fraction <= high)]
    before, after = (np.searchsorted(heterozygous, piles.keys + way * _NEARBY) for way in (-1, 1))
    is_homozygous = is_used & (fraction > high) & (after - before >= 2)
    if min(len(heterozygous), is_homozygous.sum()) < LEAST_SITES:
        return None
    if is_homozygous.sum() > _MOST_HOMOZYGOUS * len(heterozygous):
        return None
    fitted = site_likelihoods(showing[is_homozygous], (depth - showing)[is_homozygous])
    return float(SHARES[np.log(_GENOTYPES @ fitted).sum(axis=1).argmax()])


def site_likelihoods(own: Floats, foreign: Floats) -> Floats:
    """By SHARES, another's copies of the foreign allele (0, 1 or 2), and homozygous site."""

    def likelihood(foreign_shares: Floats) -> Floats:
        """Against the site's own best."""
        shares, best = foreign_shares[..., None], (foreign + 0.1) / (own + foreign + 0.2)
        return np.asarray(
            np.exp(foreign * np.log(shares / best) + own * np.log((1 - shares) / (1 - best)))
        )

    odd = likelihood(np.linspace(0.02, 0.5, 13)).mean(axis=0)
    return np.asarray(likelihood(_MISREAD + np.outer(SHARES, [0, 0.5, 1])) + _ODD_SITES * odd)
