"""Join the verdicts on single bases in single samples into those on alleles and on records."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from miscall.classify.pileup import Library
from miscall.classify.verdicts import Verdict
from miscall.formats.site_lists import Site
from miscall.formats.vcf import FIRST_SAMPLE

FILTER, NORMAL_FILTER, NOISE_FILTER = FILTERS = "SystematicError", "InNormal", "WithinNoise"
_PLACEHOLDERS = ("<*>", "<NON_REF>")  # for any allele not listed
_NO_LIBRARY = Library("", "", -1)
Outcome = Literal["filtered", "in_normal", "real", "undecided", "not_judged"]
_Marks = tuple[Outcome, Sequence[str]]  # with the record's filters


@dataclass(slots=True)
class Decision:
    """On one allele, with the row of the base and sample that decided it."""

    library: Library
    verdict: Verdict
    posterior: float = math.nan  # that the allele is in the sample
    cause: int = 0  # the likeliest
    fdr: float = math.nan
    is_noise: bool = False  # by the false discovery rate that the user chose
    is_in_normal: bool = False
    fraction: float = math.nan
    limit: float = math.nan
    row: np.void | None = None
    samples: Sequence["Decision"] = ()  # those of all, where there are several

    @property
    def filters(self) -> list[str]:
        if self.verdict > Verdict.IN_NORMAL:
            return [NOISE_FILTER] if self.is_noise else []
        return [FILTER] * (self.verdict is Verdict.ERROR) + [NORMAL_FILTER] * self.is_in_normal


@dataclass(slots=True)
class JudgedSite:
    site: Site
    decisions: list[Decision | None]  # for each ALT; None if it is of no kind that we judge
    outcome: Outcome
    filters: Sequence[str] = ()


def across_bases(bases: Sequence[Decision]) -> Decision:
    """A multi-base allele is as good as its worst base, but stays if one of them is real."""
    if len(bases) == 1:
        return bases[0]
    if not bases:
        return Decision(_NO_LIBRARY, Verdict.NO_COVERAGE)
    unseen = [base for base in bases if math.isnan(base.posterior)]
    worst = unseen[0] if unseen else min(bases, key=_merit)
    if worst.filters and any(base.verdict is Verdict.REAL for base in bases):
        verdict = worst.verdict if unseen else Verdict.PARTLY_REAL
        return replace(worst, verdict=verdict, fdr=math.nan, is_noise=False)
    return worst


def across_samples(
    samples: Sequence[Decision], site: Site, allele: int, accounted: Collection[int]
) -> Decision:
    """An allele is as good as in its best carrier. Other samples can't make it an error.

    The VCF's samples that are `accounted` for have reads, or are normals. Genotypes leave out minor
    alleles, so whoever really shows one carries it; and where no genotype holds it, anyone may.
    """
    record = site.record
    everyone = set(range(len(record.fields) - FIRST_SAMPLE) if record else ())
    called = {column for column in everyone if record and record.carries(column, allele)}
    shown = [sample for sample in samples if not math.isnan(sample.posterior)]
    # A stray base call in one sample is no say on what another has many of.
    most = max((sample.fraction for sample in shown), default=0)
    shown = [s for s in shown if 4 * s.fraction >= most or s.verdict is Verdict.REAL]
    columns = [sample.library.column for sample in samples]
    carriers = [
        sample
        for sample in samples
        if sample.verdict is Verdict.REAL
        or (sample.library.column in called and columns.count(sample.library.column) == 1)
    ]
    pool = carriers or shown or samples
    best = max(pool, key=_merit)
    decided = max(
        [sample for sample in pool if not math.isnan(sample.posterior)] or pool, key=_merit
    )
    if best.verdict != Verdict.REAL and not (called or everyone) <= set(accounted):
        is_carried = bool(called & set(columns)) or not called
        verdict = best.verdict if best.verdict > Verdict.IN_NORMAL else Verdict.OTHER_SAMPLE
        verdict = verdict if is_carried else Verdict.NOT_CARRIED
        return replace(decided, verdict=verdict, fdr=math.nan, is_noise=False)
    fdr = decided.fdr if best.verdict == decided.verdict else math.nan
    return replace(decided, verdict=best.verdict, fdr=fdr, is_noise=best.is_noise)


def judge_site(site: Site, decisions: list[Decision | None]) -> JudgedSite:
    if len(decisions) == 1 and (its := decisions[0]):  # by far the commonest case
        outcome, filters = _lone_outcome(its.verdict, its.is_noise, its.is_in_normal)
    else:
        outcome, filters = _outcome(site, decisions)
    return JudgedSite(site, decisions, outcome, filters)


@cache
def _lone_outcome(verdict: Verdict, is_noise: bool, is_in_normal: bool) -> _Marks:
    decision = Decision(_NO_LIBRARY, verdict, is_noise=is_noise, is_in_normal=is_in_normal)
    return _outcome(Site("", 0, "", []), [decision])


def _outcome(site: Site, decisions: Sequence[Decision | None]) -> _Marks:
    """A record gets its alleles' filters if none stands that anyone may carry."""
    if any(decision and decision.verdict is Verdict.REAL for decision in decisions):
        return "real", ()
    earned = [decision.filters if decision else [] for decision in decisions]
    # Noise counts only where the named filters aren't enough.
    for kinds in (FILTERS[:2], FILTERS):
        falls = [any(name in kinds for name in its) for its in earned]
        if True in falls and not _has_other_allele(site, falls):
            if kinds is FILTERS:
                return "undecided", (NOISE_FILTER,)
            filters = tuple(name for name in kinds if any(name in its for its in earned))
            return "filtered" if FILTER in filters else "in_normal", filters
    return "undecided" if any(decisions) else "not_judged", ()


def _has_other_allele(site: Site, falls: Sequence[bool]) -> bool:
    if all(falls):
        return False
    others = {
        number
        for number, (alt, is_out) in enumerate(zip(site.alts, falls, strict=True), 1)
        if not is_out and alt not in _PLACEHOLDERS
    }
    record = site.record
    samples = range(len(record.fields) - FIRST_SAMPLE) if record else ()
    called = set[int]().union(*(record.genotype(sample) or () for sample in samples if record))
    # Where no genotype holds an ALT, any may be carried.
    return bool(others & called if called - {0} else others)


def _merit(decision: Decision) -> tuple[int, float]:
    return decision.verdict, decision.posterior
