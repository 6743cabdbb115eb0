"""What the reads show for one allele at one position."""

import numpy as np

from miscall.classify.judging import features
from miscall.classify.judging.paper import context_as_read
from miscall.classify.judging.tallies import (
    COMMONEST,
    INDEL,
    MIDDLE,
    commonest_allele,
    without_mates,
)
from miscall.classify.model import PAPER, FeatureSet
from miscall.pileup.terms import Floats, Integers, Mask, Records

# All zeros stand for a site without coverage.
EVIDENCE = np.dtype(
    [
        ("allele", "u1"),
        ("is_reverse", "?"),  # the direction with the larger share of the allele
        ("is_two_way", "?"),  # both directions could show it
        ("is_amplicon", "?"),
        ("may_be_amplicon", "?"),  # also a tagmented one
        ("is_recalibrated", "?"),
        ("may_be_primer", "?"),  # it shows only where a primer could have brought it in
        ("context", "u1", (3,)),  # -2 to 0, as that direction reads it
        ("around", "u1", (3,)),  # -1 to +1 on the reference's strand
        ("length", "i2"),  # of an indel, and the unit and length of its repeat
        ("unit", "u1"),
        ("repeat", "u1"),
        ("depth", "i4", (2,)),  # forward, reverse
        ("calls", "i4", (2,)),  # of the allele
        ("other_calls", "i4"),  # of neither the allele nor the reference
        ("quality", "f4"),  # the mean of the allele's calls
        ("reference_quality", "f4"),
        ("confirmed", "i4"),
        ("contradicted", "i4"),
        ("pairs", "i4"),
        ("features", "f4", (6,)),
        ("independence", "f4"),  # molecules for each read of the allele
        ("molecules", "i4", (2, 7)),  # by original strand and band of the fragment
        ("sound", "i4", (2, 7)),  # those that show the allele beyond the instrument's doubt
        ("spared", "f4", (3,)),  # in the other direction: see `_spared_direction`
        ("hairpins", "i4"),
        ("across_gap", "i4"),
        ("at_read_ends", "f4"),  # a log Bayes factor, with the gapped reads as lacking the allele
        (
            "off_the_end",
            "i4",
            (2,),
        ),  # calls away from the read end that shows it most: its, and all
        ("primed", "i4", (2,)),  # calls under listed primers: likewise
    ]
)
_TRACE = 0.002  # of one direction's good wrong calls, in the other direction
_GOOD_AMONG_POOR = 0.1  # where a direction has poor wrong calls, some are stated as good


def weigh(tallies: Records, queries: Records, feature_set: FeatureSet) -> Records:
    """The evidence for each tally, given its query. Only the paper's method counts both mates."""
    site, context = np.arange(len(tallies)), tallies["context"]
    reference, asked = context[:, 2], queries["base"]
    allele = np.select(
        [asked == COMMONEST, asked == INDEL], [commonest_allele(tallies), reference + 1 & 3], asked
    ).astype(np.int64)
    sums = tallies["every_read"] if feature_set is PAPER else without_mates(tallies, allele)

    evidence = np.zeros(len(tallies), EVIDENCE)
    evidence["allele"], evidence["length"] = allele, queries["length"]
    evidence["depth"] = sums["calls"].sum(axis=1)
    evidence["calls"] = sums["calls"][site, allele]
    fractions = evidence["calls"] / np.maximum(evidence["depth"], 1)
    evidence["is_reverse"] = fractions[:, 1] >= fractions[:, 0]
    evidence["is_two_way"] = features.has_both_directions(sums, allele)
    evidence["context"] = context_as_read(context, evidence["is_reverse"])
    evidence["quality"] = _mean_quality(sums, allele)
    evidence["reference_quality"] = _mean_quality(sums, reference)
    evidence["confirmed"] = tallies["confirmed"][site, allele]
    evidence["contradicted"] = tallies["witnessed"][site, allele, reference] * (allele != reference)
    evidence["features"] = feature_set.measure(tallies, sums, allele)
    if feature_set is not PAPER:
        _add_marks(evidence, tallies, sums, allele)
    return evidence


def _add_marks(evidence: Records, tallies: Records, sums: Records, allele: Integers) -> None:
    site, reference = np.arange(len(tallies)), tallies["context"][:, 2]
    for field in ("unit", "repeat", "molecules"):
        evidence[field] = tallies[field]
    for field in ("sound", "hairpins", "across_gap"):
        evidence[field] = tallies[field][site, allele]
    evidence["around"] = tallies["context"][:, 1:4]
    evidence["other_calls"] = (
        evidence["depth"] - evidence["calls"] - sums["calls"][site, reference]
    ).sum(axis=1)
    evidence["pairs"] = tallies["pairs"].sum(axis=(1, 2))
    evidence["independence"] = share = features.independence(tallies, allele)
    evidence["is_amplicon"] = features.is_amplicon(tallies, allele)
    evidence["is_recalibrated"] = features.is_recalibrated(tallies)
    is_cut_up = features.ends_with_its_molecules(tallies, allele)
    evidence["may_be_amplicon"] = evidence["is_amplicon"] | is_cut_up
    evidence["may_be_primer"] = evidence["may_be_amplicon"] & _keeps_to_fragment_ends(
        tallies, allele
    )
    # Where one direction alone could show the allele, its good calls are all that can speak for it.
    spared = evidence["is_reverse"] ^ evidence["is_two_way"]
    evidence["spared"] = _spared_direction(tallies, allele, spared)
    evidence["primed"] = np.column_stack(
        (tallies["primed"][site, allele], tallies["primed"].sum(axis=1))
    )
    places = sums["places"][site, allele]
    others = sums["places"].sum(axis=1) - places
    by_end = np.add.reduceat(np.array([places, places + others]), [0, MIDDLE // 2, MIDDLE], axis=2)
    end = by_end[0, :, :2].argmax(axis=1)
    evidence["off_the_end"] = (by_end.sum(axis=2) - by_end[:, site, end]).T
    others[:, MIDDLE] += evidence["across_gap"]
    rows = evidence["across_gap"] > 0
    scale = share[rows, None]
    evidence["at_read_ends"][rows] = features.at_read_ends(
        scale * places[rows], scale * others[rows]
    )


def _spared_direction(tallies: Records, allele: Integers, is_reverse: Mask) -> Floats:
    """Its good calls of the allele, all its good calls, and how many the instrument would give."""
    site, way = np.arange(len(tallies)), is_reverse.astype(int)
    good, refuted = (tallies[field][site, allele] for field in ("good", "refuted"))
    depth, calls = tallies["good"].sum(axis=1), tallies["every_read"]["calls"]
    own = site, way
    poor = calls[site, allele, way] - good[own] - refuted[own]
    pairs = tallies["pairs"].sum(axis=(1, 2))
    # Overlapping mates expose good wrong calls. Other reads have as many; one may be chance.
    unexposed = (
        np.maximum(refuted[own] - 1, 0) * (calls.sum(axis=1)[own] - pairs) / np.maximum(pairs, 1)
    )
    erring = (good + refuted)[site, 1 - way] / np.maximum(depth[site, 1 - way], 1)
    expected = unexposed + _GOOD_AMONG_POOR * poor + _TRACE * erring * depth[own]
    return np.column_stack((good[own], depth[own], expected))


def _keeps_to_fragment_ends(tallies: Records, allele: Integers) -> Mask:
    """The fragments that hold the site further in would have shown it ten times, and hardly do."""
    site, calls = np.arange(len(tallies)), tallies["every_read"]["calls"].sum(axis=2)
    near = tallies["in_primer_reach"]
    far = calls - near
    expected = near[site, allele] / np.maximum(near.sum(axis=1), 1) * far.sum(axis=1)
    result: Mask = (expected >= 10) & (far[site, allele] < expected / 30)
    return result


def _mean_quality(sums: Records, base: Integers) -> Floats:
    site = np.arange(len(sums))
    with np.errstate(invalid="ignore"):
        mean: Floats = sums["quality"][site, base].sum(axis=1) / sums["calls"][site, base].sum(
            axis=1
        )
    return mean
