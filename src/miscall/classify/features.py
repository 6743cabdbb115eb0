"""The default features. Each is 0 for a clean allele and grows with one kind of evidence."""

import numpy as np

from miscall.classify import likelihoods as hypotheses
from miscall.classify.likelihoods import log_odds
from miscall.classify.tallies import FULL_TRUST, Floats, Integers, Records

NAMES = ("one_sided", "two_sided", "quality_drop", "poor_calls", "read_end", "single_call")
# Whether each speaks for a variant or against it. A fit can't turn these round.
SIGNS = (-1, 1, -1, -1, -1, -1)
_DIRECTION_CAP = 50
_PLACE_CAP = 30


def measure(sums: Records, context: Integers, allele: Integers) -> Floats:
    """A row of features for each site. `context` is the reference from -2 to +2."""
    site = np.arange(len(sums))
    calls, trust = sums["calls"], sums["trust"] / FULL_TRUST
    own = calls[site, allele]
    count = own.sum(axis=1)
    has_both_directions = calls.sum(axis=1).all(axis=1)

    def split(table: Floats) -> tuple[Floats, Floats]:
        return table[site, allele], table.sum(axis=1) - table[site, allele]

    variant = hypotheses.VARIANT_BY_DIRECTION
    one_sided = log_odds(
        hypotheses.STRONG_ERROR_BY_DIRECTION, variant, *split(calls), _DIRECTION_CAP
    )
    two_sided = log_odds(variant, hypotheses.ERROR_BY_DIRECTION, *split(trust), _DIRECTION_CAP)
    read_end = log_odds(
        hypotheses.ERROR_BY_PLACE, hypotheses.VARIANT_BY_PLACE, *split(sums["places"]), _PLACE_CAP
    )
    certainty = count / (count + 1)
    quality = _better_direction(sums["quality"][site, allele], own)
    drop = _reference_quality(sums, context[:, 2]) - quality
    return np.column_stack(
        (
            _saturate(one_sided, 8) * has_both_directions,
            _saturate(two_sided, 5) * has_both_directions,
            np.maximum(drop, 0) * certainty / 5,
            (1 - _better_direction(trust[site, allele], own)) * certainty * 5,
            _saturate(read_end, 6),
            count == 1,
        )
    )


def design(features: Floats) -> Floats:
    return np.column_stack((np.ones(len(features)), features))


def _saturate(evidence: Floats, limit: float) -> Floats:
    """No one kind of evidence may outweigh all others without bound."""
    result: Floats = limit * np.tanh(np.maximum(evidence, 0) / limit)
    return result


def _better_direction(totals: Floats, calls: Integers) -> Floats:
    """The mean in the direction where it is higher, drawn toward the mean of both.

    A variant at a site that one direction reads badly still has good calls in the other.
    """
    count = calls.sum(axis=1, keepdims=True)
    overall = totals.sum(axis=1, keepdims=True) / np.maximum(count, 1)
    pull = 1 + count / 10
    mean: Floats = ((totals + pull * overall) / (calls + pull)).max(axis=1)
    return mean


def _reference_quality(sums: Records, reference: Integers) -> Floats:
    """That of the better direction. The reads' mean quality stands in where calls are few."""
    site, pull = np.arange(len(sums)), 3
    typical = sums["read_quality"] / np.maximum(sums["calls"].sum(axis=(1, 2)), 1)
    totals = sums["quality"][site, reference] + pull * typical[:, None]
    mean: Floats = (totals / (sums["calls"][site, reference] + pull)).max(axis=1)
    return mean
