"""The default features. Each is 0 for a clean allele and grows with one kind of evidence."""

import numpy as np

from miscall.classify.judging import likelihoods as hypotheses
from miscall.classify.judging.likelihoods import log_odds
from miscall.classify.judging.tallies import FULL_TRUST
from miscall.pileup.terms import Floats, Integers, Mask, Records

NAMES = ("one_sided", "two_sided", "quality_drop", "poor_calls", "read_end", "single_call")
TERMS = (
    "intercept",
    *NAMES,
    "one_sided_beyond_2",
    "read_end_beyond_2",
    "quality_drop_unless_two_sided",
)
# Whether each term speaks for a variant or against it. A fit can't turn these round.
SIGNS = tuple({"intercept": 0, "two_sided": 1}.get(term, -1) for term in TERMS)
_DIRECTION_CAP = 50
_PLACE_CAP = 30
_PRIMER_READS = 6  # fewer often start together by chance


def measure(sums: Records, context: Integers, allele: Integers) -> Floats:
    """A row of features for each site. `context` is the reference from -2 to +2."""
    site = np.arange(len(sums))
    calls, trust = sums["calls"], sums["trust"] / FULL_TRUST
    own = calls[site, allele]
    count = own.sum(axis=1)
    is_two_way = has_both_directions(sums, allele)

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
            _saturate(one_sided, 8) * is_two_way,
            _saturate(two_sided, 5) * is_two_way,
            np.maximum(drop, 0) * certainty / 5,
            (1 - _better_direction(trust[site, allele], own)) * certainty * 5,
            _saturate(read_end, 6),
            count == 1,
        )
    )


def has_both_directions(sums: Records, allele: Integers) -> Mask:
    """Whether both directions could show the allele.

    Reads that all hold the site in their first bases may be reading an untrimmed primer, which
    has the reference base whatever the sample has. Their silence is no evidence.
    """
    depth = sums["calls"].sum(axis=1)
    fractions = sums["calls"][np.arange(len(sums)), allele] / np.maximum(depth, 1)
    is_silent = fractions < fractions[:, ::-1] / 4
    may_be_primer = (depth >= _PRIMER_READS) & (sums["early"] >= 0.9 * depth)
    result: Mask = ((depth > 0) & ~(is_silent & may_be_primer)).all(axis=1)
    return result


def design(features: Floats) -> Floats:
    """Weak evidence arises by chance, so strong evidence gets a slope of its own."""
    one_sided, two_sided, quality_drop, _, read_end, _ = features.T
    extra = (
        np.maximum(one_sided - 2, 0),
        np.maximum(read_end - 2, 0),
        quality_drop * np.exp(-two_sided),
    )
    return np.column_stack((np.ones(len(features)), features, *extra))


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
