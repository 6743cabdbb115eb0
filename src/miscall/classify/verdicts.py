"""From the evidence at one position to a posterior, a cause and a verdict."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from miscall.classify.judging import causes, features
from miscall.classify.judging.likelihoods import (
    ERROR_BY_MATES,
    VARIANT_BY_MATES,
    log_odds,
    logistic,
)
from miscall.classify.judging.panel import Panel
from miscall.classify.judging.tallies import LOWERED_QUALITY
from miscall.classify.model import PAPER, Model
from miscall.classify.profile.run import REAL_ODDS, Profile
from miscall.classify.profile.slippage import is_in_repeat
from miscall.classify.profile.substitutions import USUAL_ONE_SIDED
from miscall.pileup.terms import GOOD_QUALITY, Floats, Integers, Mask, Records


class Verdict(IntEnum):
    """From the worst for an allele to the best. Those between the two ends are undecided."""

    ERROR = 0
    NO_COVERAGE = 1
    NO_ALT_CALLS = 2
    NOT_CARRIED = 3
    OTHER_SAMPLE = 4
    SINGLE_CALL = 5
    WITHIN_NOISE = 6
    POSSIBLE_PRIMER = 7
    PARTLY_REAL = 8
    ONE_DIRECTION = 9
    REAL = 10


# As the output gives each: its class, and the reason if it is undecided.
VERDICT_WORDS = {verdict: ("undecided", verdict.name.lower()) for verdict in Verdict} | {
    Verdict.ERROR: ("error", "."),
    Verdict.REAL: ("real", "."),
}
JUDGEMENT = np.dtype(
    [
        ("posterior", "f8"),  # of a variant against all named causes
        ("false_chance", "f8"),  # that it is an error or noise
        ("mates", "f4"),
        ("panel", "f4"),
        ("verdict", "u1"),
        ("cause", "u1"),  # the likeliest, as an index into CAUSES
    ]
)
_MAX_MATE_SHIFT = 10  # enough to overrule the model, but no more
_PAIR_CAP = 50  # beyond it, no hypothesis fits exactly
_HOMOZYGOUS_LOG_ODDS = 3  # a posterior of 0.95
_MIN_DISCOUNT, _MAX_DISCOUNT = 0.6, 2  # one more good call, since a lost variant is worse; or three
_STABLE_RATE = 3e-4  # repeats that slip less vary no more than other sites
_DAMAGED_FOLD = 5
_SLIPPAGE, _HAIRPIN, _ALIGNMENT, _PRIMER = map(
    causes.CAUSES.index, ("slippage", "hairpin", "alignment", "primer")
)
_A_TO_G, _T_TO_C = (0, 2), (3, 1)


@dataclass(frozen=True)
class Judge:
    model: Model
    threshold: float = 0.5
    panel: Panel | None = None
    fdr: float | None = None  # alleles above it get a filter of their own
    mean_depth: float = 35  # of the run; it picks the paper's model

    def __call__(self, evidence: Records, keys: Integers, profile: Profile) -> Records:
        """The posterior is NaN where no read shows the allele."""
        judged = np.zeros(len(evidence), JUDGEMENT)
        if self.panel:
            judged["panel"] = self.panel.shift(evidence, keys)
        if self.model.feature_set is PAPER:
            self._judge_as_in_paper(evidence, judged)
        else:
            self._judge(evidence, judged, profile)
        is_primer = (judged["verdict"] == Verdict.ERROR) & (judged["cause"] == _PRIMER)
        is_unseen = ~evidence["calls"].any(axis=1) & ~is_primer
        judged["posterior"][is_unseen] = judged["false_chance"][is_unseen] = np.nan
        judged["verdict"][is_unseen] = Verdict.NO_ALT_CALLS
        judged["verdict"][~evidence["depth"].any(axis=1)] = Verdict.NO_COVERAGE
        return judged

    def _judge_as_in_paper(self, evidence: Records, judged: Records) -> None:
        odds = self.model.log_odds(evidence["features"], np.full(len(evidence), self.mean_depth))
        judged["posterior"], judged["false_chance"] = logistic(odds + judged["panel"]), np.nan
        is_real = judged["posterior"] >= self.threshold
        judged["verdict"] = np.where(is_real, Verdict.REAL, Verdict.ERROR)

    def _judge(self, evidence: Records, judged: Records, profile: Profile) -> None:
        calls, depth = evidence["calls"], evidence["depth"]
        count, is_two_way = calls.sum(axis=1), evidence["is_two_way"]
        shown = evidence["sound"].sum(axis=(1, 2)) * evidence["independence"].astype(float)
        # Reads that don't span an indel's repeat count toward its rate, but not toward its depth.
        molecules = np.maximum(depth.sum(axis=1), shown)
        noise = shown, molecules, causes.expected_noise(evidence, profile).sum(axis=1)
        rate = noise[2] / molecules.clip(1)
        judged["mates"] = _mate_shift(evidence)
        is_uncontested = judged["mates"] >= 0
        is_homozygous = (
            (count >= 0.9 * depth.sum(axis=1)) & (calls >= 0.75 * depth).all(axis=1) & (count > 1)
        ) & is_uncontested

        by_cause = np.array(
            [
                self._instrument(evidence, judged, profile, rate),
                causes.damage(evidence, profile),
                causes.slippage(evidence, profile, *noise),
                causes.hairpin(evidence, *noise),
                causes.alignment(evidence, rate),
                causes.primer(evidence, *noise),
            ]
        )
        # Where most reads have a gap, the few that are laid across it all show the allele.
        is_homozygous &= by_cause[_ALIGNMENT] < 0
        odds = -np.logaddexp.reduce(by_cause, axis=0)
        odds = np.where(is_homozygous & is_two_way, np.maximum(odds, _HOMOZYGOUS_LOG_ODDS), odds)
        judged["posterior"], judged["cause"] = logistic(odds), _likeliest(evidence, by_cause)
        noise_odds = _noise_odds(evidence, profile, *noise)
        noise_odds[is_homozygous] = np.minimum(noise_odds, -_HOMOZYGOUS_LOG_ODDS)[is_homozygous]
        judged["false_chance"] = logistic(np.logaddexp(-odds, noise_odds))

        stands = is_homozygous | (judged["posterior"] >= self.threshold)
        verdict = judged["verdict"]
        verdict[stands] = Verdict.REAL
        is_one_way = ~is_two_way & (judged["mates"] <= 0)
        verdict[is_one_way & ((odds >= 0) | stands)] = Verdict.ONE_DIRECTION
        verdict[stands & evidence["may_be_primer"]] = Verdict.POSSIBLE_PRIMER
        verdict[stands & (noise_odds > math.log(REAL_ODDS))] = Verdict.WITHIN_NOISE
        least = np.where(evidence["is_recalibrated"], LOWERED_QUALITY, GOOD_QUALITY)
        is_good = (evidence["quality"] >= least) & is_uncontested
        is_good &= judged["cause"] <= _SLIPPAGE  # the others leave a mark that one read can bear
        verdict[(count == 1) & (is_good | stands)] = Verdict.SINGLE_CALL

    def _instrument(
        self, evidence: Records, judged: Records, profile: Profile, rate: Floats
    ) -> Floats:
        measured, share = evidence["features"].astype(float), evidence["independence"]
        if profile.is_stranded:
            measured[:, 0] = _one_sided_if_stranded(evidence)
        # Where the run has few such errors, good calls in one direction are more often chance.
        rarity = math.log(USUAL_ONE_SIDED / profile.substitutions.one_sided_share)
        discount = np.clip(rarity, _MIN_DISCOUNT, _MAX_DISCOUNT) * np.exp(-measured[:, 2])
        measured[:, 0] = np.maximum(measured[:, 0] - discount, 0)
        # Good calls at read ends are rather the aligner's, whose cause asks for more of them.
        measured[:, 4] = np.maximum(measured[:, 4] - _MAX_DISCOUNT * np.exp(-measured[:, 2]), 0)
        odds = -self.model.log_odds(measured, evidence["depth"].sum(axis=1) * share)
        # Without the instrument's qualities, one direction alone has nothing to tell by.
        is_blind = evidence["is_recalibrated"] & ~evidence["is_two_way"]
        odds = np.where(is_blind, np.minimum(odds, -1), odds)
        odds = (
            np.logaddexp(odds, causes.recurring(evidence, profile))
            - judged["mates"]
            - judged["panel"]
        )
        shown, depth, expected = (evidence["spared"] * share[:, None]).T
        # In one direction alone, nothing but poor calls suggests an error, and a variant has some
        # by chance. A panel does, and its errors may have good calls.
        alone = np.where(judged["panel"] < 0, causes.NONE, 0)
        prior = np.where(evidence["is_two_way"], causes.ON_TOP, alone)
        odds = causes.against_variant_on_top(odds, shown, depth, expected + depth * rate, prior)
        pairs = evidence["pairs"] * share
        # Two wrong calls can meet in one pair, where both directions err.
        twice = (evidence["contradicted"] * share) ** 2 / (4 * pairs).clip(1)
        return causes.against_variant_on_top(
            odds, evidence["confirmed"] * share, pairs, twice + pairs * rate
        )


def _one_sided_if_stranded(evidence: Records) -> Floats:
    """The other direction reads the antisense transcript, which an editing enzyme left alone."""
    share = evidence["independence"][:, None]
    counts = share * evidence["calls"], share * (evidence["depth"] - evidence["calls"])
    loose = features.one_sided(*counts, np.ones(len(evidence), bool))
    change = np.column_stack((evidence["around"][:, 1], evidence["allele"]))
    is_editing = (change == _A_TO_G).all(axis=1) | (change == _T_TO_C).all(axis=1)
    stated = evidence["features"][:, 0]
    odds: Floats = (
        np.where(evidence["is_amplicon"], stated, np.minimum(stated, loose)) * ~is_editing
    )
    return odds


def _likeliest(evidence: Records, by_cause: Floats) -> Integers:
    """The instrument's model also knows one-sided and read-end alleles. Good calls aren't its."""
    is_good: Mask = evidence["quality"] >= evidence["reference_quality"] - 5
    is_good |= np.isnan(evidence["reference_quality"])
    others = by_cause[1:].argmax(axis=0) + 1
    prefers_other = (
        is_good
        & (by_cause[1:].max(axis=0) > 0)
        & (evidence["contradicted"] <= evidence["confirmed"])
    )
    likeliest: Integers = np.where(prefers_other, others, by_cause.argmax(axis=0))
    for marked in (_HAIRPIN, _PRIMER):  # their marks say more than the place in the read does
        likeliest[by_cause[marked] > 0] = marked
    return likeliest


def _noise_odds(
    evidence: Records, profile: Profile, shown: Floats, depth: Floats, expected: Floats
) -> Floats:
    odds = np.zeros(len(evidence))
    is_indel = evidence["length"] != 0
    slips = is_in_repeat(evidence["unit"].astype(np.int64), evidence["repeat"])
    # What makes a repeat slip in the tube has made it vary among people.
    polymorphism = np.where(slips, (expected / depth.clip(1) / _STABLE_RATE).clip(1, 200), 1)
    for rows, noise in (
        (~is_indel, profile.substitutions.noise),
        (is_indel & ~slips, profile.indels.plain_noise),
        (slips, profile.indels.repeat_noise),
    ):
        odds[rows] = noise.log_odds(shown[rows], depth[rows], expected[rows], polymorphism[rows])
    # Under heavy damage, the other strand alone tells more than both together.
    by_strand = causes.expected_noise(evidence, profile)
    molecules = evidence["molecules"].sum(axis=2)
    rates = by_strand / molecules.clip(1)
    rows = np.flatnonzero(
        ~is_indel & molecules.all(axis=1) & (rates.max(axis=1) > _DAMAGED_FOLD * rates.min(axis=1))
    )
    spared = rows, rates[rows].argmin(axis=1)
    there = evidence["sound"].sum(axis=2)[spared] * evidence["independence"][rows]
    alone = profile.substitutions.noise.log_odds(there, molecules[spared], by_strand[spared])
    odds[rows] = np.minimum(odds[rows], alone + math.log(2))
    return odds


def _mate_shift(evidence: Records) -> Floats:
    """Log odds to add for the allele's calls that a mate confirms or contradicts."""
    confirmed = (evidence["confirmed"] * evidence["independence"])[:, None]
    contradicted = evidence["contradicted"][:, None]
    shift = log_odds(VARIANT_BY_MATES, ERROR_BY_MATES, confirmed, contradicted, _PAIR_CAP)
    return np.where(
        (confirmed + contradicted).ravel(), shift.clip(-_MAX_MATE_SHIFT, _MAX_MATE_SHIFT), 0
    )
