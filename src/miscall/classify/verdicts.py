"""From the evidence at one position to a posterior and a verdict."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from miscall.classify.judging.likelihoods import (
    ERROR_BY_MATES,
    VARIANT_BY_MATES,
    log_odds,
    logistic,
)
from miscall.classify.judging.panel import Panel
from miscall.classify.model import PAPER, Model
from miscall.pileup.terms import GOOD_QUALITY, Floats, Integers, Records


class Verdict(IntEnum):
    """From the worst for an allele to the best. Those between the two ends are undecided."""

    ERROR = 0
    NO_COVERAGE = 1
    NO_ALT_CALLS = 2
    NOT_CARRIED = 3
    SINGLE_CALL = 4
    ONE_DIRECTION = 5
    REAL = 6


# As the output gives each: its class, and the reason if it is undecided.
VERDICT_WORDS = {verdict: ("undecided", verdict.name.lower()) for verdict in Verdict} | {
    Verdict.ERROR: ("error", "."),
    Verdict.REAL: ("real", "."),
}
JUDGEMENT = np.dtype([("posterior", "f8"), ("verdict", "i8"), ("mates", "f8"), ("panel", "f8")])
_MAX_MATE_SHIFT = 10  # enough to overrule the model, but no more
_PAIR_CAP = 50  # beyond it, no hypothesis fits exactly
_HOMOZYGOUS_LOG_ODDS = 3  # a posterior of 0.95


@dataclass(frozen=True)
class Judge:
    model: Model
    threshold: float = 0.5
    panel: Panel | None = None
    mean_depth: float = 35  # of the run; it picks the paper's model

    def __call__(self, evidence: Records, queries: Integers) -> Records:
        """The posterior is NaN where no read shows the allele."""
        judged = np.zeros(len(evidence), JUDGEMENT)
        if self.panel:
            judged["panel"] = self.panel.shift(evidence, queries)
        if self.model.feature_set is PAPER:
            self._judge_as_in_paper(evidence, judged)
        else:
            self._judge(evidence, judged)
        is_unseen = ~evidence["calls"].any(axis=1)
        judged["posterior"][is_unseen] = np.nan
        judged["verdict"][is_unseen] = Verdict.NO_ALT_CALLS
        judged["verdict"][~evidence["depth"].any(axis=1)] = Verdict.NO_COVERAGE
        return judged

    def _judge_as_in_paper(self, evidence: Records, judged: Records) -> None:
        odds = self.model.log_odds(evidence["features"], np.full(len(evidence), self.mean_depth))
        judged["posterior"] = logistic(odds + judged["panel"])
        is_real = judged["posterior"] >= self.threshold
        judged["verdict"] = np.where(is_real, Verdict.REAL, Verdict.ERROR)

    def _judge(self, evidence: Records, judged: Records) -> None:
        calls, depth = evidence["calls"], evidence["depth"]
        count, is_two_way = calls.sum(axis=1), evidence["is_two_way"]
        judged["mates"] = _mate_shift(evidence)
        odds = self.model.log_odds(evidence["features"], depth.sum(axis=1))
        odds += judged["mates"] + judged["panel"]

        is_uncontested = judged["mates"] >= 0
        is_homozygous = (
            (count >= 0.9 * depth.sum(axis=1)) & (calls >= 0.75 * depth).all(axis=1) & (count > 1)
        ) & is_uncontested
        odds = np.where(is_homozygous & is_two_way, np.maximum(odds, _HOMOZYGOUS_LOG_ODDS), odds)
        judged["posterior"] = logistic(odds)
        is_real = is_homozygous | (judged["posterior"] >= self.threshold)
        verdict = judged["verdict"]
        verdict[is_real] = Verdict.REAL
        is_one_way = ~is_two_way & (judged["mates"] <= 0)
        verdict[is_one_way & ((odds >= 0) | is_real)] = Verdict.ONE_DIRECTION
        is_good = (evidence["quality"] >= GOOD_QUALITY) & is_uncontested
        verdict[(count == 1) & (is_good | is_real)] = Verdict.SINGLE_CALL


def _mate_shift(evidence: Records) -> Floats:
    """Log odds to add for the allele's calls that a mate confirms or contradicts."""
    confirmed, contradicted = evidence["confirmed"][:, None], evidence["contradicted"][:, None]
    shift = log_odds(VARIANT_BY_MATES, ERROR_BY_MATES, confirmed, contradicted, _PAIR_CAP)
    return np.where(
        (confirmed + contradicted).ravel(), shift.clip(-_MAX_MATE_SHIFT, _MAX_MATE_SHIFT), 0
    )
