"""The false discovery rate of the list that ends with an allele, ranked by their chances."""

import numpy as np

from miscall.pileup.terms import Floats, Integers

_LOG_ODDS = np.linspace(-30, 15, 451)  # the edges of the bins


class FalseDiscoveries:
    """Takes the chances of all alleles that aren't filtered, in memory that doesn't grow."""

    def __init__(self) -> None:
        self._alleles, self._false = np.zeros((2, len(_LOG_ODDS) + 1))

    def add(self, chances: Floats) -> None:
        chances = chances[~np.isnan(chances)]
        bins = _bins(chances)
        self._alleles += np.bincount(bins, minlength=len(self._alleles))
        self._false += np.bincount(bins, chances, len(self._false))

    def rates(self, chances: Floats) -> Floats:
        """The mean chance among the alleles that are at least as sure. NaN stays NaN."""
        bins = _bins(chances)
        alleles, false = self._alleles.cumsum()[bins], self._false.cumsum()[bins]
        # One that wasn't added, such as an error, would be the list's last.
        is_outside = self._alleles[bins] == 0
        rates: Floats = np.minimum((false + chances * is_outside) / (alleles + is_outside), chances)
        return rates


def _bins(chances: Floats) -> Integers:
    with np.errstate(divide="ignore"):
        return np.searchsorted(_LOG_ODDS, np.log(chances) - np.log1p(-np.minimum(chances, 1)))
