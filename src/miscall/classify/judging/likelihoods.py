"""How well each account of a site explains its counts: a variant, or one kind of error."""

from dataclasses import dataclass

import numpy as np

from miscall.classify.judging.tallies import END_DISTANCES, MIDDLE
from miscall.pileup.terms import Floats, Integers

Counts = Floats | Integers


def logistic(log_odds: Floats) -> Floats:
    result: Floats = np.exp(-np.logaddexp(0, -log_odds))
    return result


@dataclass(frozen=True)
class Mixture:
    """Weighted hypotheses. Each gives the allele's rate in every cell of a table of calls."""

    rates: Floats  # hypothesis × cell, with a leading axis if each site has its own
    weights: Floats

    def log_likelihood(self, allele: Counts, others: Counts) -> Floats:
        rates = self.rates.clip(1e-4, 0.998)
        logs = np.concatenate((np.log(rates), np.log1p(-rates)), axis=-1)
        counts = np.concatenate((allele, others), axis=-1).astype(float)
        terms = counts @ logs.T if logs.ndim == 2 else np.einsum("sc,shc->sh", counts, logs)
        terms += np.log(self.weights / self.weights.sum())
        top = terms.max(axis=1)
        result: Floats = top + np.log(np.exp((terms - top[:, None]).clip(-50)).sum(axis=1))
        return result


_LOG_ODDS = np.linspace(-6, 4, 21)  # of fractions from 0.25% to 98%
_FRACTIONS = logistic(_LOG_ODDS)


def _bell(centre: float, width: float) -> Floats:
    weights: Floats = np.exp(-0.5 * ((_LOG_ODDS - centre) / width) ** 2)
    return weights / float(weights.sum())


# Half of all variants are heterozygous. The rest have any fraction, however low.
_VARIANT_WEIGHTS = _bell(-1, 2.5) + (_LOG_ODDS == 0)


def _variant_by_direction() -> Mixture:
    """Both directions show it, at nearly one rate."""
    lean = np.array([[-0.4, 0.4], [0, 0], [0.4, -0.4]])
    rates = logistic(_LOG_ODDS[:, None, None] + lean).reshape(-1, 2)
    return Mixture(rates, np.outer(_VARIANT_WEIGHTS, [1, 4, 1]).ravel())


def _variant_by_amplicon() -> Mixture:
    """Each direction reads other molecules, so the rates may differ tenfold and more.

    A variant under a primer can even keep its haplotype out of one amplicon.
    """
    shares = np.array(
        [[1, 1], *([[1, x], [x, 1]][way] for x in (0.3, 0.08, 0.002) for way in (0, 1))]
    )
    rates = (_FRACTIONS[:, None, None] * shares).reshape(-1, 2)
    return Mixture(rates, np.outer(_VARIANT_WEIGHTS, [8, 2, 2, 2, 2, 1, 1]).ravel())


def _error_by_direction(rate_weights: Floats) -> Mixture:
    """One direction shows it, and the other at most a trace."""
    shares = np.array([[1, 0.003], [0.003, 1], [1, 0.04], [0.04, 1]])
    rates = (_FRACTIONS[:, None, None] * shares).reshape(-1, 2)
    return Mixture(rates, np.outer(rate_weights, [3, 3, 1, 1]).ravel())


def _variant_by_place() -> Mixture:
    """Reads show it wherever they hold the site."""
    return Mixture(np.tile(_FRACTIONS[:, None], MIDDLE + 1), _VARIANT_WEIGHTS)


def _error_by_place() -> Mixture:
    """Only reads that end nearby, all on one side, show it: a bad last cycle, or a missed gap."""
    bands, place = len(END_DISTANCES), np.arange(MIDDLE + 1)
    weight_of_rate = {0.15: 0.5, 0.4: 1, 0.7: 1, 0.95: 1}
    rates = [
        np.where((place >= first) & (place <= last), rate, rate / 100)
        for first in (0, bands)
        for last in range(first, first + bands)
        for rate in weight_of_rate
    ]
    return Mixture(np.array(rates), np.tile(list(weight_of_rate.values()), 2 * bands))


VARIANT_BY_DIRECTION = _variant_by_direction()
VARIANT_BY_AMPLICON = _variant_by_amplicon()
ERROR_BY_DIRECTION = _error_by_direction(_bell(-0.5, 2.5))
STRONG_ERROR_BY_DIRECTION = _error_by_direction(_bell(0, 1.3))
VARIANT_BY_PLACE = _variant_by_place()
ERROR_BY_PLACE = _error_by_place()

# The share of an allele's pairs in which both mates show it. A variant's is low where errors add
# calls of the same base; an error's is above 0 where both directions err.
VARIANT_BY_MATES = Mixture(np.array([[0.97], [0.7], [0.3], [0.1]]), np.array([85.0, 10, 4, 1]))
ERROR_BY_MATES = Mixture(np.array([[0.003], [0.03], [0.3]]), np.array([70.0, 28, 2]))


def known_error(rate: Floats) -> Mixture:
    """For counts of the erring and the other direction: about this rate, and a trace."""
    rate = rate.clip(0.005, 0.95)
    erring = logistic(np.log(rate / (1 - rate))[:, None] + np.linspace(-2, 2, 9))
    rates = np.stack((erring, erring / 100), axis=-1)
    return Mixture(rates, np.array([1.0, 2, 4, 7, 8, 7, 4, 2, 1]))


def log_odds(first: Mixture, second: Mixture, allele: Counts, others: Counts, cap: int) -> Floats:
    """The log Bayes factor for `first`, with the counts scaled to at most `cap` allele calls.

    At great depth every small imbalance is significant, and no hypothesis fits exactly.
    """
    scale = cap / np.maximum(allele.sum(axis=1, keepdims=True), cap)
    allele, others = allele * scale, others * scale
    return first.log_likelihood(allele, others) - second.log_likelihood(allele, others)
