"""Checks of the library: damaged bases, hairpins, and slippage in repeats."""

import math
from typing import NamedTuple

import numpy as np

from miscall.diagnosis import excess
from miscall.diagnosis.excess import LOG_ALPHA
from miscall.diagnosis.instrument import TOO_FEW
from miscall.diagnosis.problems import AT_ENDS, Check, Counts, Problem, percent, times
from miscall.stats.damage_rule import DAMAGE_EXCESS, END_EXCESS

A, C, G, T = range(4)

_DAMAGE_FOLD = 1.5  # over the complementary change, which a mixed sample's rare variants raise too
_PLAIN_DAMAGE = 0.005  # counts that couldn't show this much check nothing
_LEAST_BALANCE = 0.6  # see `check_strand_damage`
_END_FOLD = 3  # over the inner bases, and over any other change at the end
_END_REACHES = (1, 3)  # bases; partial treatment with UDG leaves damage in the first only

_HAIRPINS_PER_READ = 1e-3  # our sheared libraries have up to half of this
_HAIRPINS_BY_CHANCE = 1e-3  # of the good mismatches; a random genome gives a fifth of this

LONG_REPEAT = 8  # bases; shorter repeats slip in every RT-PCR library, and hardly in others
_USUAL_SLIPPAGE = 0.004  # of the reads over a repeat of ten bases, without PCR
_SLIPPAGE_GROWTH = 1.4  # for each base more, up to the most below
_MOST_USUAL_SLIPPAGE = 0.03
_SLIPPAGE_FOLD = 2

_FILTER = "Its false variants have good qualities, so filter your VCF."
_DAMAGE = {
    "oxidation": (G, T, "G>T", "C>A", "Shear the DNA more gently and in a buffer with EDTA."),
    "deamination": (C, T, "C>T", "G>A", "Treat formalin-fixed or heated DNA with UDG."),
}


class StrandDamage(NamedTuple):
    """Rates of one change on the molecules' original strand."""

    rate: float
    usual_rate: float  # without the damage
    calls: float  # of its true base
    log_p: float


def strand_damage(counts: Counts, true: int, wrong: int) -> StrandDamage:
    """`counts` are by read, and the true and the wrong base on the original strand.

    Read 2 sees a damaged G>T as C>A. An instrument that favours G>T shows that in both reads, so
    the damage is what must be taken from both for them to have the same taste.
    """
    rates = counts._replace(errors=counts.errors + 0.5).rates
    ours, theirs = rates[:, true, wrong], rates[:, 3 - true, 3 - wrong]
    damage = ours.mean() - math.sqrt(np.diff(ours)[0] ** 2 / 4 + theirs.prod())
    calls, errors = counts.calls[:, true, wrong].sum(), counts.errors[:, true, wrong].sum()
    rate = (errors + 1) / calls
    usual = max(rate - damage, 1 / calls)
    # Half the evidence, since the rate that it is held against is no surer.
    log_p = excess.log_p(errors, usual * calls, counts.clumps[:, true, wrong].max(), 1) / 2
    return StrandDamage(rate, usual, calls, float(log_p))


def check_strand_damage(kind: str, counts: Counts, balance: float) -> Check:
    """Oxidation, or deamination all along the molecules. See `strand_damage` for `counts`.

    `balance` is 1 where each site has molecules of both strands, and 0 in a stranded library,
    whose own variants and RNA editing lie on one strand too.
    """
    true, wrong, change, opposite, cure = _DAMAGE[kind]
    if not counts.calls.any():
        return Check(kind, not_checked=f"{TOO_FEW} with a good quality")
    if not counts.calls[:, [true, 3 - true]].all():
        return Check(kind, not_checked="that needs paired reads")
    if balance < _LEAST_BALANCE:
        return Check(kind, not_checked="the library is stranded")
    rate, usual, calls, log_p = strand_damage(counts, true, wrong)
    if log_p < LOG_ALPHA and rate >= max(_DAMAGE_FOLD * usual, usual + DAMAGE_EXCESS):
        finding = (
            f"On each molecule's original strand, {percent(rate)} of the {change[0]} bases are "
            f"read as {change[2]}, {times(rate / usual)} as many as {opposite} explains."
        )
        added = (rate - usual) * calls / counts.calls[..., 0].sum()
        where = f"{change} on the original strand"
        problem = Problem(kind, where, rate, usual, added, log_p, finding, f"{_FILTER} {cure}")
        return Check(kind, [problem])
    if not excess.could_show(usual * calls, _PLAIN_DAMAGE * calls, 4, 1):
        return Check(kind, not_checked=TOO_FEW)
    return Check(kind)


def end_deamination(counts: Counts) -> Problem | None:
    """`counts` are by read, cycle, and the true and wrong base as read. The last cycle stands for
    all later ones.

    Each read starts with C>T, but read 2 of a single-stranded library with G>A.
    """
    found = []
    for reach in _END_REACHES:
        calls, errors = counts.calls[:, :reach].sum(axis=1), counts.errors[:, :reach].sum(axis=1)
        # A bad first cycle, leftover adapter or random primers raise some other change too.
        rates = (errors.sum(axis=0) + 1) / calls.sum(axis=0).clip(1)
        rates[[C, G], [T, A]] = 0
        for cells in ((slice(None), C, T), (1, G, A)):
            at_end, wrong = calls[cells].sum(), errors[cells].sum()
            inner = (table[:, -1][cells].sum() for table in (counts.errors, counts.calls))
            usual = max((next(inner) + 1) / max(next(inner), 1), rates.max())
            clump = 2 * counts.clumps[:, 0][cells].max()
            log_p = float(excess.log_p(wrong, usual * at_end, clump, 2 * len(_END_REACHES)))
            if log_p < LOG_ALPHA and wrong >= at_end * max(_END_FOLD * usual, usual + END_EXCESS):
                found.append((log_p, wrong / at_end, usual, reach))
    if not found:
        return None
    log_p, rate, usual, reach = min(found)
    place = "the first base" if reach == 1 else f"the first {reach} bases"
    finding = (
        f"In {place} from a molecule's end, {percent(rate)} of the C bases are read as T, "
        f"{times(rate / usual)} as many as other errors explain. That is the mark of ancient DNA."
    )
    ends = (slice(None), slice(-1), [C, G], [T, A])
    added = (counts.errors[ends] - usual * counts.calls[ends]).clip(0).sum()
    advice = "Trim a few bases from both ends of the reads, or filter your VCF."
    share = added / counts.calls[..., 0].sum()
    return Problem("deamination", f"C>T at {AT_ENDS}", rate, usual, share, log_p, finding, advice)


def check_hairpins(marked: Counts, mismatches: int, reads: int) -> Check:
    """`marked` holds all base calls, and those of the good `mismatches` that have the mark."""
    errors, chance = float(marked.errors), _HAIRPINS_BY_CHANCE * max(mismatches, 1)
    log_p = float(excess.log_p(errors, chance, marked.clumps, 1))
    if log_p < LOG_ALPHA and errors >= _HAIRPINS_PER_READ * reads:
        rate, usual = errors / float(marked.calls), chance / float(marked.calls)
        finding = (
            f"The ends of some molecules folded back and copied their own strand. That made "
            f"{errors:,.0f} wrong base calls, one for every {reads / errors:,.0f} reads."
        )
        advice = f"{_FILTER} Enzymatic fragmentation is the usual cause."
        problem = Problem("hairpin", AT_ENDS, rate, usual, rate - usual, log_p, finding, advice)
        return Check("hairpin", [problem])
    if not mismatches or not excess.could_show(chance, 10 * _HAIRPINS_PER_READ * reads, 2, 1):
        return Check("hairpin", not_checked=f"{TOO_FEW} with a good quality")
    return Check("hairpin")


def usual_slippage(lengths: int) -> excess.Floats:
    """For each length of a repeat, the share of its reads with an indel that is no problem."""
    rates = _USUAL_SLIPPAGE * _SLIPPAGE_GROWTH ** (np.arange(lengths) - 10.0)
    return np.asarray(rates.clip(max=_MOST_USUAL_SLIPPAGE))


def check_slippage(counts: Counts, all_calls: int) -> Check:
    """`counts` hold the reads over repeats and their indels, by the repeat's length."""
    usual = usual_slippage(len(counts.calls)) * counts.calls
    squared = counts.errors if counts.squares is None else counts.squares
    reads, indels, expected, squares = (
        float(table[LONG_REPEAT:].sum()) for table in (counts.calls, counts.errors, usual, squared)
    )
    log_p = float(excess.log_p(indels, expected, max(squares / max(indels, 1), 1), 1))
    if log_p < LOG_ALPHA and indels >= _SLIPPAGE_FOLD * expected:
        where = f"repeats of {LONG_REPEAT} bases or more"
        finding = (
            f"In {where}, {percent(indels / reads)} of the reads gain or lose bases, "
            f"{times(indels / expected)} as many as in a good library."
        )
        advice = "Distrust rare indels in repeats and filter your VCF. Fewer PCR cycles would help."
        added = (indels - expected) / all_calls
        problem = Problem(
            "slippage", where, indels / reads, expected / reads, added, log_p, finding, advice
        )
        return Check("slippage", [problem])
    if not excess.could_show(expected, 9 * expected, max(squares / max(indels, 1), 2), 1):
        return Check("slippage", not_checked="too few long repeats are read deeply")
    return Check("slippage")
