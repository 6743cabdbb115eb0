"""The share of a diploid sample's reads that come from another individual.

Where the sample is homozygous for a variant, only another's reads show the reference. A tumour's
subclones and a mixed infection add alleles, but have no such sites beside heterozygous ones.
"""

import numpy as np

from miscall.molecules.piles import Piles
from miscall.pileup.terms import GOOD_QUALITY, Floats

_SHARES = np.r_[0, np.geomspace(0.005, 0.35, 40)]
# Another person's chances of 0, 1 or 2 reference alleles at such a site.
_GENOTYPES = np.array([0.45, 0.4, 0.15])
_MISREAD = 0.002  # of the molecules show the reference at any homozygous site
_ODD_SITES = 0.03  # have any fraction, as where reads are misplaced
_HETEROZYGOUS = (0.3, 0.7)
_NEARBY = (
    20_000  # bases; a tumour that has lost one copy of a stretch has no heterozygous site there
)
_LEAST_SITES, _LEAST_DEPTH = 8, 10


def contamination(piles: Piles, is_variant: np.ndarray) -> float | None:
    """None where it can't be measured, as in a haploid genome or at a low depth."""
    is_good = piles["quality"].max(axis=0) >= GOOD_QUALITY
    showing, depth = piles.total(is_good & piles.shows), piles.total(is_good)
    is_used = is_variant & ~piles.is_indel & (depth >= _LEAST_DEPTH)
    fraction, (low, high) = showing / depth.clip(1), _HETEROZYGOUS
    heterozygous = piles.keys[is_used & (fraction >= low) & (fraction <= high)]
    before, after = (np.searchsorted(heterozygous, piles.keys + way * _NEARBY) for way in (-1, 1))
    is_homozygous = is_used & (fraction > high) & (after - before >= 2)
    if min(len(heterozygous), is_homozygous.sum()) < _LEAST_SITES:
        return None
    shown, lacking = showing[is_homozygous], (depth - showing)[is_homozygous]

    def likelihood(reference_shares: Floats) -> Floats:
        """By site and share, against the site's own best."""
        shares, own = reference_shares[..., None], (lacking + 0.1) / (shown + lacking + 0.2)
        return np.asarray(
            np.exp(lacking * np.log(shares / own) + shown * np.log((1 - shares) / (1 - own)))
        )

    fitted = _GENOTYPES @ likelihood(_MISREAD + np.outer(_SHARES, [0, 0.5, 1]))
    odd = likelihood(np.linspace(0.02, 0.5, 13)).mean(axis=0)
    return float(_SHARES[np.log(fitted + _ODD_SITES * odd).sum(axis=1).argmax()])
