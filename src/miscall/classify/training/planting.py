"""Plant alleles in real reads, for the cases that overlapping mates seldom label.

Mates label few variants outside virus populations, few errors of good quality, and no misaligned
read ends. Planting changes the base of some calls, and keeps their direction and place.
"""

from dataclasses import replace

import numpy as np

from miscall.classify.judging.features import has_both_directions, is_amplicon
from miscall.classify.judging.likelihoods import logistic
from miscall.classify.training.examples import Examples
from miscall.pileup.terms import Floats, Mask


def variant(plain: Examples, rng: np.random.Generator) -> Examples:
    """Heterozygous, homozygous, or at any fraction from 2% up."""
    size, site, reverse = len(plain.sites), plain.calls["site"], plain.calls["reverse"]
    any_fraction = np.exp(rng.uniform(np.log(0.02), np.log(0.9), size))
    kind = rng.random(size)
    fraction = np.select([kind < 0.5, kind < 0.55], [0.5, 0.999], any_fraction)
    lean = rng.normal(0, 0.2, size)[site] * np.where(reverse, 1, -1)
    carries = rng.random(len(site)) < logistic(np.log(fraction / (1 - fraction))[site] + lean)
    # Another base changes the context, and with it the quality in each direction.
    return _plant(plain, carries, rng.normal(0, 3, (size, 2))[site, reverse])


def variant_over_error(errors: Examples, rng: np.random.Generator) -> Examples:
    site = errors.calls["site"]
    carries = rng.random(len(site)) < rng.uniform(0.25, 0.6, len(errors.sites))[site]
    return _plant(errors, carries, np.zeros(len(site)))


def direction_error(plain: Examples, rng: np.random.Generator) -> Examples:
    """In 20% to 90% of one direction's reads, with qualities lower by 0 to 20."""
    size, site = len(plain.sites), plain.calls["site"]
    is_exposed = plain.calls["reverse"] == rng.integers(2, size=size)[site]
    errs = is_exposed & (rng.random(len(site)) < rng.uniform(0.2, 0.9, size)[site])
    planted = _plant(plain, errs, -rng.uniform(0, 20, size)[site])
    # In amplicons, such a site can't be told from a variant that one of them lacks.
    tallies = planted.tallies()
    is_two_way = has_both_directions(tallies["every_read"], planted.sites["allele"])
    return planted.select(is_two_way & ~is_amplicon(tallies, planted.sites["allele"]))


def read_end_error(plain: Examples, rng: np.random.Generator) -> Examples:
    """In reads that end 3 to 30 bases to one side, as beside a gap that the aligner missed."""
    size, calls = len(plain.sites), plain.calls
    site = calls["site"]
    errs = (
        ((calls["right"] < calls["left"]) == rng.integers(2, size=size)[site])
        & (np.minimum(calls["left"], calls["right"]) < rng.uniform(3, 30, size)[site])
        & (rng.random(len(site)) < rng.uniform(0.4, 1, size)[site])
    )
    # Where most reads end together, as in amplicons, this would look like a variant.
    is_minority = np.bincount(site, errs, size) <= 0.35 * plain.depths()
    return _plant(plain, errs, np.zeros(len(site))).select(is_minority)


def _plant(examples: Examples, chosen: Mask, quality_change: Floats) -> Examples:
    calls = examples.calls.copy()
    calls["base"][chosen] = examples.sites["allele"][calls["site"][chosen]]
    calls["quality"][chosen] = np.rint(calls["quality"] + quality_change)[chosen].clip(2, 93)
    return replace(examples, calls=calls)
