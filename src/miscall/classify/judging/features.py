"""The default features. Each is 0 for a clean allele and grows with one kind of evidence."""

import numpy as np

from miscall.classify.judging import likelihoods as hypotheses
from miscall.classify.judging.likelihoods import log_odds
from miscall.classify.judging.tallies import END_DISTANCES, FULL_TRUST, MOST_COPIES, WHOLE_MOLECULE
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
_DIRECTION_CAP = 50  # calls of the allele; see `log_odds`
_PLACE_CAP = 30
_UNEVEN_LIMIT = 1.5  # too little to filter an allele by itself
_QUALITY_RANGE = 24  # between an instrument's good calls and its poor ones
_MOST = 0.8
_PRIMER_READS = 6  # fewer often start together by chance
# With ten bases or more beyond it, a base is seldom misaligned.
_ANCHORED_PLACES = np.r_[[d > 10 for d in END_DISTANCES * 2], True]
_OUTERMOST_PLACES = [0, len(END_DISTANCES)]
_STACKED = 0.25  # the chance that two reads start together: 1/32 in a shotgun library
_RAGGED_FOLD = 2.5  # the same for a stretch of cycles, over that in a shotgun library
_RECALIBRATED_DROP = 10  # a recalibration may put so many Phred between two bases at one site


def measure(tallies: Records, sums: Records, allele: Integers) -> Floats:
    """A row of features for each site."""
    site = np.arange(len(sums))
    calls, trust = sums["calls"], sums["trust"] / FULL_TRUST
    own, share = calls[site, allele], independence(tallies, allele)[:, None]
    count = own.sum(axis=1)
    is_two_way = has_both_directions(sums, allele)

    def split(table: Floats) -> tuple[Floats, Floats]:
        return share * table[site, allele], share * (table.sum(axis=1) - table[site, allele])

    reads = tallies["every_read"]["calls"][site, allele].sum(axis=1)
    # An amplicon's ends hold other molecules than its neighbour's middle. But it also puts a bad
    # last cycle on one site.
    is_uneven = is_amplicon(tallies, allele) | ends_with_its_molecules(tallies, allele)
    is_uneven &= tallies["last_cycles"][site, allele] < _MOST * reads
    # Beside a breakpoint the aligner loses many carriers, and clips the allele off others.
    is_uneven |= tallies["beside_break"][site, allele] >= reads / 2
    is_clipped_off = tallies["in_clip"][site, allele] > reads / 10
    is_indel = tallies["unit"] > 0  # reads that end nearby can't lack it
    variant, error = hypotheses.VARIANT_BY_DIRECTION, hypotheses.ERROR_BY_DIRECTION
    two_sided = log_odds(variant, error, *split(trust), _DIRECTION_CAP)
    certainty, relief = count / (count + 1), _confident_weight(tallies, allele, reads)
    quality = _better_direction(sums["quality"][site, allele], own)
    best = tallies["confident_quality"][site, allele] / np.maximum(
        tallies["confident"][site, allele], 1
    )
    drop = _reference_quality(sums, tallies["context"][:, 2]) - quality
    drop -= relief * np.maximum(best - quality, 0) + _RECALIBRATED_DROP * is_recalibrated(tallies)
    # Where many calls are poor, a few may be so by chance.
    trusted = trust.sum(axis=(1, 2)) - trust[site, allele].sum(axis=1)
    poor = 1 - (trusted + 1) / (calls.sum(axis=(1, 2)) - count + 1)
    drop -= _QUALITY_RANGE * np.sqrt(poor * (1 - poor) / np.maximum(count, 1))
    return np.column_stack(
        (
            one_sided(*split(calls), is_uneven) * is_two_way,
            _saturate(two_sided, 5) * is_two_way,
            np.maximum(drop, 0) * certainty / 5,
            (1 - _better_direction(trust[site, allele], own)) * (1 - relief) * certainty * 5,
            _saturate(at_read_ends(*split(sums["places"])), 6)
            * ~(is_uneven | is_clipped_off | is_indel),
            count == 1,
        )
    )


def _confident_weight(tallies: Records, allele: Integers, reads: Integers) -> Floats:
    """From 0 to 1: how far to judge the allele by its confident calls, and overlook its poor ones.

    A rare variant is mixed with ordinary poor errors, but few of an error's calls are confident.
    """
    confident = tallies["confident"][np.arange(len(tallies)), allele]
    weight: Floats = (((confident - 0.5) / np.maximum(reads, 1) - 0.1) / 0.3).clip(0, 1)
    return weight


def one_sided(allele: Floats, others: Floats, reads_other_molecules: Mask) -> Floats:
    evidence, error = np.zeros(len(allele)), hypotheses.STRONG_ERROR_BY_DIRECTION
    for rows, variant in (
        (~reads_other_molecules, hypotheses.VARIANT_BY_DIRECTION),
        (reads_other_molecules, hypotheses.VARIANT_BY_AMPLICON),
    ):
        evidence[rows] = log_odds(error, variant, allele[rows], others[rows], _DIRECTION_CAP)
    return np.where(
        reads_other_molecules, _saturate(evidence, _UNEVEN_LIMIT), _saturate(evidence, 8)
    )


def at_read_ends(allele: Floats, others: Floats) -> Floats:
    return log_odds(
        hypotheses.ERROR_BY_PLACE, hypotheses.VARIANT_BY_PLACE, allele, others, _PLACE_CAP
    )


def independence(tallies: Records, allele: Integers) -> Floats:
    """Molecules for each read that shows the allele: a third where each has three copies."""
    site = np.arange(len(tallies))
    reads = tallies["sound"][site, allele].sum(axis=(1, 2))
    molecules = tallies["independent"][site, allele] / WHOLE_MOLECULE
    return np.where(reads, molecules / np.maximum(reads, 1), 1)


def is_amplicon(tallies: Records, allele: Integers) -> Mask:
    """Whether primers are listed, or the reads of a direction start in a few stacks.

    Spacers and ragged ends spread a stack over some bases, which takes more reads to see. A
    transcript's start looks the same, so an allele in the reads' outermost bases gains nothing.
    """
    depth = tallies["starts"].sum(axis=2)

    def stacked(field: str, least: Floats | float) -> Mask:
        counts = tallies[field].astype(float)
        together = (counts * (counts - 1)).sum(axis=2) / np.maximum(depth * (depth - 1.0), 1)
        return np.asarray(((depth >= _PRIMER_READS) & (together >= least)).any(axis=1))

    in_shotgun = depth.sum(axis=1) / np.maximum(tallies["read_stretches"], 1)
    least = _RAGGED_FOLD * in_shotgun[:, None] + MOST_COPIES / np.maximum(depth, 1)
    places = tallies["every_read"]["places"][np.arange(len(tallies)), allele]
    is_outermost = places[:, _OUTERMOST_PLACES].sum(axis=1) > _MOST * places.sum(axis=1)
    is_ragged = stacked("stretches", least) & ~is_outermost
    result: Mask = stacked("starts", _STACKED) | is_ragged | (tallies["has_primers"] > 0)
    return result


def ends_with_its_molecules(tallies: Records, allele: Integers) -> Mask:
    """Whether the allele's molecules mostly end nearby, as those of one tagmented amplicon do.

    A missed gap shows as often in reads whose molecules go on, and seldom far from a read's end.
    """
    site = np.arange(len(tallies))
    places = tallies["every_read"]["places"][site, allele]
    reads = places.sum(axis=1)
    near, calls = tallies["in_primer_reach"], tallies["every_read"]["calls"].sum(axis=(1, 2))
    usual = (near.sum(axis=1) - near[site, allele] + 1) / (calls - reads + 2)
    by_chance = reads * usual + 2.5 * np.sqrt(reads * usual * (1 - usual))
    is_near = near[site, allele] >= np.maximum(_MOST * reads, by_chance)
    is_anchored = places[:, _ANCHORED_PLACES].sum(axis=1) >= reads / 6
    result: Mask = is_near & is_anchored & (reads >= _PRIMER_READS)
    return result


def is_recalibrated(tallies: Records) -> Mask:
    result: Mask = 4 * tallies["recalibrated"] > tallies["every_read"]["calls"].sum(axis=(1, 2))
    return result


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
