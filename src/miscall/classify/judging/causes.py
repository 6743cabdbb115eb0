"""The log odds that each named cause made an allele's reads, against a variant.

A variant and an error can share a site. So each cause must also beat "a variant on top of it",
which the reads that the cause can't touch speak for.
"""

import math
from functools import partial

import numpy as np

from miscall.classify.judging.tallies import INSIDE
from miscall.classify.profile.noise import HETEROZYGOUS, PLAIN_NOISE
from miscall.classify.profile.run import Profile
from miscall.classify.profile.slippage import is_in_repeat
from miscall.classify.profile.substitutions import contexts_on_strand, on_strand
from miscall.pileup.terms import Floats, Records

CAUSES = ("instrument", "damage", "slippage", "hairpin", "alignment", "primer")
NONE = -np.inf

# The prior odds are set so that chance seldom gives a variant enough of a cause's mark.
ON_TOP = math.log(0.03)  # a listed error's site also has that very variant
_RECURRING = 0.25  # at most: four molecules in one direction then suffice
_KNOWN_DAMAGE = 1 / 20  # five molecules on the damaged strand, and none on the other
_UNKNOWN_DAMAGE = 1 / 200  # eight, where the run shows no damage
_HOTTEST_FOLD, _STRAY_MOLECULES = 10, 2.5
_FRAYED_FOLD = 5  # ordinary reads have up to three times the mismatches at their ends
_SLIPPAGE = 2.0  # callers list more slipped alleles in repeats than true ones
_NOT_GERMLINE = 0.1  # but with few reads, a heterozygote must be ruled out first
_HAIRPIN = 0.02
_BESIDE_GAP, _WITHOUT_GAP = 0.1, 0.0007
_PRIMER = 1.0

_USUAL_DAMAGE = np.zeros((4, 4, INSIDE + 1))
_USUAL_DAMAGE[[2, 1], 3] = 1e-5  # G>T and C>T
# The share of an allele's molecules with the mark. A variant has it where it completes a stem: in
# some reads if the stem is short, and in most if it is long. Each share comes with its prior.
_MARKED_IN_HAIRPIN, _MARKED_IN_VARIANT = 0.8, ((0.002, 1), (0.3, 0.01), (0.8, 0.006))
_MOST_FOLDED = 0.2  # of the molecules over a site, since only those that end there can fold


def expected_noise(evidence: Records, profile: Profile) -> Floats:
    """The molecules of each original strand that would show an allele which nobody has."""
    molecules, length = evidence["molecules"].sum(axis=2), evidence["length"].astype(np.int64)
    unit, repeat = evidence["unit"].astype(np.int64), evidence["repeat"].astype(np.int64)
    around, allele = evidence["around"].astype(np.int64), evidence["allele"].astype(np.int64)
    # A repeat of another length than the reference's slips too, and may land on this one.
    others = evidence["other_calls"] / molecules.sum(axis=1).clip(1)
    rate = (
        profile.indels.rate(length, unit, repeat)
        + profile.indels.rate(-unit, unit, repeat) * others / 2
    )
    substituted = profile.substitutions.expected(around, allele, molecules)
    return np.where(length[:, None], molecules * rate[:, None], substituted)


def against_variant_on_top(
    log_odds: Floats, shown: Floats, depth: Floats, expected: Floats, prior: Floats | float = ON_TOP
) -> Floats:
    """Lower the odds by what untouched molecules show beyond the `expected`."""
    fits = PLAIN_NOISE.log_bayes_factor(shown, depth, expected)
    result: Floats = -np.logaddexp(-log_odds, np.where(shown > 1.3, prior - fits, NONE))
    return result


def recurring(evidence: Records, profile: Profile) -> Floats:
    """The instrument, where the run shows this change in one direction again and again."""
    way = evidence["is_reverse"].astype(np.int64)
    site, allele = np.arange(len(evidence)), evidence["allele"].astype(np.int64)
    context = contexts_on_strand(evidence["around"].astype(np.int64), way)
    odds = profile.substitutions.recurrence[context >> 4, context >> 2 & 3, on_strand(allele, way)]
    calls = evidence["calls"] * evidence["independence"][:, None]
    share = evidence["depth"][site, way].clip(1) / evidence["depth"].sum(axis=1).clip(1)
    fit = -calls[site, way] * np.log(share) + calls[site, 1 - way] * math.log(0.03)
    applies = (
        (odds > 0)
        & evidence["is_two_way"]
        & ~evidence["may_be_amplicon"]
        & (evidence["length"] == 0)
    )
    prior = np.log(odds.clip(1e-9, _RECURRING))
    return np.where(applies & (not profile.is_stranded), prior + fit, NONE)


def damage(evidence: Records, profile: Profile) -> Floats:
    """Whether the allele's molecules lie on the strand, or near the ends, where damage is."""
    strands, is_amplicon = np.arange(2), evidence["is_amplicon"]
    base, allele = evidence["around"][:, 1:2].astype(np.int64) & 3, evidence["allele"][:, None]
    change = on_strand(base, strands), on_strand(allele.astype(np.int64), strands)
    background = profile.substitutions.background[change]
    excess = profile.substitutions.damage[change]
    is_known = excess.sum(axis=(1, 2)) > 0
    excess = np.where(is_known[:, None, None], excess, _USUAL_DAMAGE[change])
    sound = evidence["sound"] * evidence["independence"][:, None, None]
    usual = (evidence["molecules"] * excess).sum(axis=(1, 2))
    # The run's damage vouches only for about as much as it does elsewhere.
    is_known &= sound.sum(axis=(1, 2)) <= _STRAY_MOLECULES + _HOTTEST_FOLD * usual
    prior = np.where(is_known, _KNOWN_DAMAGE, _UNKNOWN_DAMAGE)
    # Two amplicons, or a transcript and its antisense, may differ in orientation and in alleles.
    prior[profile.is_stranded | (is_amplicon & ~is_known)] = 0
    by_base = _where_expected(evidence, background, excess, prior)
    # One molecule has no pattern to test. It is damaged as often as the run's others of its kind.
    is_lone = (
        is_known & (prior > 0) & (evidence["length"] == 0) & (sound.sum(axis=(1, 2)).round() == 1)
    )
    usually = np.log((sound * excess / background).sum(axis=(1, 2)).clip(1e-9))
    by_base = np.where(is_lone, np.maximum(by_base, usually), by_base)
    # Some libraries have wrong bases of every kind where their fragments' ends were repaired.
    inside = np.broadcast_to(background[..., INSIDE, None], background.shape)
    frayed = np.where(background > _FRAYED_FOLD * inside, background, 0)
    at_ends, anywhere = ((evidence["molecules"] * x).sum(axis=(1, 2)) for x in (frayed, background))
    prior = (
        at_ends / anywhere.clip(1e-12) * ~is_amplicon
    )  # their share of the run's good mismatches
    return np.logaddexp(by_base, _where_expected(evidence, inside, frayed, prior))


def _where_expected(evidence: Records, background: Floats, excess: Floats, prior: Floats) -> Floats:
    """Damage varies among sites, so its amount is fitted, and only its place is tested."""

    def total(table: Floats) -> Floats:
        summed: Floats = table.sum(axis=(1, 2))
        return summed

    odds = np.full(len(evidence), NONE)
    rows = (prior > 0) & (evidence["length"] == 0) & (total(evidence["molecules"] * excess) > 0)
    share = evidence["independence"][rows, None, None]
    shown, molecules = evidence["sound"][rows] * share, evidence["molecules"][rows] * share
    background, excess = background[rows], excess[rows]
    fold = (total(shown) - total(molecules * background)) / total(molecules * excess)
    rates = (background + fold.clip(1)[:, None, None] * excess).clip(max=1)
    mean = total(molecules * rates) / total(molecules)
    fit = total(shown * np.log(rates / mean[:, None, None]))
    is_spared = rates < rates.max(axis=(1, 2), keepdims=True) / 10
    spared = (total(table * is_spared) for table in (shown, molecules, molecules * rates))
    odds[rows] = against_variant_on_top(np.log(prior[rows]) + fit, *spared)
    return odds


def slippage(
    evidence: Records, profile: Profile, shown: Floats, depth: Floats, expected: Floats
) -> Floats:
    """Whether no more molecules show it than slip in such a repeat."""
    odds = np.full(len(evidence), NONE)
    rows = is_in_repeat(evidence["unit"].astype(np.int64), evidence["repeat"]) & (shown > 0)
    fit = partial(
        profile.indels.repeat_noise.log_bayes_factor, shown[rows], depth[rows], expected[rows]
    )
    odds[rows] = np.minimum(
        math.log(_SLIPPAGE) + fit(), math.log(_NOT_GERMLINE) + fit(HETEROZYGOUS)
    )
    return odds


def hairpin(evidence: Records, shown: Floats, depth: Floats, expected: Floats) -> Floats:
    marked = evidence["hairpins"] * evidence["independence"]

    def fit(share: float) -> Floats:
        logs: Floats = marked * math.log(share) + (shown - marked) * math.log1p(-share)
        return logs

    odds = math.log(_HAIRPIN) + fit(_MARKED_IN_HAIRPIN)
    odds -= np.logaddexp.reduce([fit(share) + math.log(p) for share, p in _MARKED_IN_VARIANT])
    # The binomial log likelihood of a larger fraction than hairpins give.
    fraction = (shown / depth.clip(1)).clip(_MOST_FOLDED, 0.999)
    odds += depth * fraction * np.log(_MOST_FOLDED / fraction)
    odds += depth * (1 - fraction) * np.log((1 - _MOST_FOLDED) / (1 - fraction))
    unmarked_errors = expected + marked * (1 / _MARKED_IN_HAIRPIN - 1)
    odds = against_variant_on_top(odds, shown - marked, depth, unmarked_errors)
    return np.where(marked > 0, odds, NONE)


def alignment(evidence: Records, rate: Floats) -> Floats:
    """Only the ends of reads show it. Longer reads may have the gap that explains it."""
    share = evidence["independence"]
    # Every read that ends there has fellows that go on.
    has_gap = evidence["across_gap"] >= np.maximum(0.7 * evidence["calls"].sum(axis=1), 4)
    alone = np.arctanh(evidence["features"][:, 4].clip(max=5.999) / 6) * 6
    odds = np.where(
        has_gap, math.log(_BESIDE_GAP) + evidence["at_read_ends"], math.log(_WITHOUT_GAP) + alone
    )
    shown, depth = (evidence["off_the_end"] * share[:, None]).T
    odds = against_variant_on_top(odds, shown, depth, depth * (rate + 0.003))
    is_at_one_end = 2 * evidence["off_the_end"][:, 0] < evidence["calls"].sum(axis=1)
    return np.where(is_at_one_end & (has_gap | (alone > 0)), odds, NONE)


def primer(evidence: Records, shown: Floats, depth: Floats, expected: Floats) -> Floats:
    """The listed primers show it, and the reads that could tell would have too, if it were real."""
    in_primers, primed = evidence["primed"].T
    would_show = in_primers / np.maximum(primed, 1) * depth
    applies = (in_primers >= 3) & (in_primers >= 0.1 * primed) & (would_show >= 5)
    fit = would_show - expected + shown * np.log((expected + 1e-9) / (would_show + 1e-9))
    odds = against_variant_on_top(math.log(_PRIMER) + fit.clip(max=10), shown, depth, expected)
    return np.where(applies, odds, NONE)
