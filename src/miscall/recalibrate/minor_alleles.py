"""Keep rare true alleles from being learned as errors.

Errors spread over the sites, and alleles cluster. No single site shows which of the two a wrong
base is, but the whole run shows how many sites have one, two or more. That gives the share of the
sites at each allele fraction, and so each mismatch's chance of being a true allele.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.pileup.terms import Floats, Integers, Records
from miscall.recalibrate.sample import Calls, Sample

STEPS = 160  # counts up to 16 have one each, and each doubling beyond has eight
_shifts = np.maximum(np.arange(STEPS) // 8 - 1, 0)
_LEAST = (np.arange(STEPS) - 8 * _shifts) << _shifts
_MIDDLE = _LEAST + ((1 << _shifts) - 1) / 2
NO_ALLELE = 255  # in place of a step, for a mismatch that is known to be an error

# A true allele that is rarer than this, or that a typical site would show less than half a time,
# can't be told from a site that errs a little more often than the rest.
_RAREST, _LEAST_EXPECTED = 0.002, 0.5
_FRACTIONS = np.geomspace(1, _RAREST, 16)
# Formulas below hold for this value alone.
_ERROR_SHAPE = 2.0  # sites differ in their error rates, about as a gamma of this shape does
_ROUNDS = 150  # the shares have settled by then
# Misalignment and early PCR errors cluster too, in about this share of the calls of real runs
# without minor alleles. Only what goes well beyond it is believed to be the sample's.
_USUAL_CLUSTERS = 2e-4


def steps_of(counts: NDArray[np.integer]) -> NDArray[np.intp]:
    return np.searchsorted(_LEAST, counts, side="right") - 1


def note_witnesses(calls: Calls, witnesses: Records) -> None:
    """Fill in how many other molecules show each call's base, and how many there are."""
    base = calls["change"] & 3
    support = witnesses["support"][np.arange(len(calls)), base]
    others = support - (calls["witness"] >> 1 == base)
    is_error = (support < 0) | (calls["mate_agrees"] == 1)
    calls["others"] = np.where(is_error, NO_ALLELE, steps_of(np.maximum(others, 0)))
    calls["depth"] = steps_of(witnesses["molecules"][:, -1].sum(axis=1))


class Spectrum:
    """How many alleles there are for each substitution, step of depth and step of support."""

    def __init__(self) -> None:
        self._alleles = np.zeros((16, STEPS, STEPS), np.int64)

    def add(self, cells: NDArray[np.int32]) -> None:
        np.add.at(self._alleles.reshape(-1), cells, 1)

    def fit(self, sites_by_depth: Integers) -> "Mixture":
        """Allele fractions from 0 up, and by substitution their shares and its error rate (EM)."""
        table = self._alleles.copy()
        table[..., 0] = sites_by_depth.repeat(4, axis=0) - table.sum(axis=2)
        table[::5] = 0
        change, depth, support = np.nonzero(table)
        alleles, counts, depths = table[change, depth, support], _MIDDLE[support], _MIDDLE[depth]
        calls = (sites_by_depth.sum(axis=0) * _MIDDLE).cumsum()
        typical = _MIDDLE[np.searchsorted(calls, calls[-1] / 2)]
        fractions = np.r_[0, _FRACTIONS[typical * _FRACTIONS >= _LEAST_EXPECTED]]
        # Transitions are the commoner alleles, so they have shares of their own.
        kinds = (np.arange(16) >> 2 ^ np.arange(16) & 3 == 2).astype(int)
        shares = np.tile(np.where(fractions > 0, 1e-4, 1), (2, 1))
        exposure = np.bincount(change, alleles * depths, 16) + 1
        rates = (np.bincount(change, alleles * (counts == 1), 16) + 1) / exposure
        for _ in range(_ROUNDS):
            posterior = _posterior(counts, depths, rates[change], fractions, shares[kinds[change]])
            plain = alleles * posterior[:, 0]
            errors, exposure = (np.bincount(change, plain * x, 16) for x in (counts, depths))
            rates[:] = (errors + 0.5) / (exposure + 1)
            shares = np.array([(alleles * (kinds[change] == k)) @ posterior for k in (0, 1)])
            shares = (shares + 1e-9) / (shares + 1e-9).sum(axis=1, keepdims=True)
        rates[::5] = 0
        return Mixture(fractions, shares[kinds], rates)


@dataclass(frozen=True)
class Mixture:
    fractions: Floats  # of an allele, from 0 for none
    shares: Floats  # of the sites at each, by substitution
    rates: Floats  # of errors among good calls, by substitution

    def allele_chances(self, sample: Sample) -> Floats:
        """For each call of the sample, the chance that it is a true allele and no error."""
        calls, chances = sample.calls, np.zeros(len(sample.calls))
        rows = np.flatnonzero(sample.wrong & (calls["others"] != NO_ALLELE))
        fractions, shares, rates = self.fractions, self.shares, self.rates
        keys = [calls[name][rows] for name in ("change", "depth", "others")]
        cells, cell = np.unique(np.ravel_multi_index(keys, (16, STEPS, STEPS)), return_inverse=True)
        change, depth, others = np.unravel_index(cells, (16, STEPS, STEPS))
        counts, depths = _MIDDLE[others], np.maximum(_MIDDLE[depth] - 1, 0)
        posterior = _posterior(counts, depths, rates[change], fractions, shares[change])
        allele = (posterior @ fractions)[cell]
        error = _error_rates(posterior, counts, depths, rates[change])[cell]

        # Poor calls err more often than good ones, by a factor that the same reasoning gives.
        quality, weights = sample.stated[rows], sample.weights
        exposure = np.bincount(sample.stated, weights) * (rates.sum() / 4)
        factors = np.ones(len(exposure))
        for _ in range(10):
            chances[rows] = allele / (allele + error * factors[quality])
            errors = np.bincount(quality, weights[rows] * (1 - chances[rows]), len(exposure))
            factors = (errors + 1) / (exposure + 1)
        rate = float(weights @ chances) / max(float(weights.sum()), 1)
        return np.asarray(chances / (1 + (_USUAL_CLUSTERS / max(rate, 1e-12)) ** 2))


def error_tail(counts: NDArray[np.integer], means: Floats) -> Floats:
    """The chance that errors alone reach these counts, at sites that differ as they do here."""
    ratio = means / (_ERROR_SHAPE + means)
    return np.asarray(ratio**counts * (1 + counts * (1 - ratio)))


def log_count_chances(counts: NDArray[np.integer], means: Floats) -> Floats:
    """Of exactly these counts, likewise."""
    ratio = np.maximum(means / (_ERROR_SHAPE + means), 1e-30)
    return np.asarray(np.log1p(counts) + counts * np.log(ratio) + 2 * np.log1p(-ratio))


def _posterior(
    counts: Floats, depths: Floats, rates: Floats, fractions: Floats, shares: Floats
) -> Floats:
    """Over the fractions. Counts are Poisson at an allele, and negative binomial elsewhere."""
    means = np.maximum(depths[:, None] * (rates[:, None] + fractions), 1e-30)
    fits = counts[:, None] * np.log(means) - means
    # With a shape of 2, the factor on a Poisson's k! is (k + 1)!, here by Stirling's series.
    size = counts + _ERROR_SHAPE
    factorial = (size - 0.5) * np.log(size) - size + np.log(2 * np.pi) / 2 + 1 / (12 * size)
    scale = means[:, 0] / _ERROR_SHAPE
    fits[:, 0] = factorial + counts * np.log(scale) - size * np.log1p(scale)
    chances = shares * np.exp(fits - fits.max(axis=1, keepdims=True)) + 1e-300
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))


def _error_rates(posterior: Floats, counts: Floats, depths: Floats, rates: Floats) -> Floats:
    """What to expect of a site's errors, once its count is known."""
    learned = (_ERROR_SHAPE + counts) / (_ERROR_SHAPE + depths * rates)
    return np.asarray(rates * (posterior[:, 0] * learned + 1 - posterior[:, 0]))
