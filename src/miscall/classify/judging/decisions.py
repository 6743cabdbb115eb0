"""Join the verdicts on single bases in single samples into those on alleles and on records."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from miscall.classify.verdicts import Verdict
from miscall.formats.site_lists import Site
from miscall.formats.vcf import FIRST_SAMPLE

_PLACEHOLDERS = ("<*>", "<NON_REF>")  # for any allele not listed


@dataclass(slots=True)
class Decision:
    """On one allele, with the rows of the base and sample that decided it."""

    verdict: Verdict
    posterior: float = math.nan  # that the allele is real
    cause: str = ""  # the likeliest, which counts only for an error
    fdr: float = math.nan
    evidence: np.void | None = None
    judgement: np.void | None = None


@dataclass(slots=True)
class JudgedSite:
    site: Site
    decisions: list[Decision | None]  # for each ALT; None if it is of no kind that we judge
    outcome: Literal["filtered", "real", "undecided", "not_judged"]
    is_within_noise: bool = False  # by the false discovery rate that the user chose


def across_bases(bases: Sequence[Decision]) -> Decision:
    """A multi-base allele is as good as its worst base, but no error if one of them is real."""
    if len(bases) == 1:
        return bases[0]
    unseen = [base for base in bases if math.isnan(base.posterior)]
    worst = min(bases, key=_merit, default=Decision(Verdict.NO_COVERAGE))
    if worst.verdict is Verdict.ERROR and any(base.verdict is Verdict.REAL for base in bases):
        worst = replace(worst, verdict=Verdict.PARTLY_REAL, fdr=math.nan)
    return unseen[0] if unseen else worst


def across_samples(
    samples: Sequence[Decision], site: Site, allele: int, columns: Sequence[int]
) -> Decision:
    """An allele is as good as in its best carrier. Other samples can't make it an error.

    `columns` are the VCF samples that have reads. Genotypes leave out minor alleles, so whoever
    really shows one carries it; and where no genotype holds it, anyone may.
    """
    record = site.record
    everyone = range(len(record.fields) - FIRST_SAMPLE) if record else ()
    called = {column for column in everyone if record and record.carries(column, allele)}
    carriers = [
        sample
        for sample, column in zip(samples, columns, strict=True)
        if column in called or sample.verdict is Verdict.REAL
    ]
    pool = carriers or [sample for sample in samples if not math.isnan(sample.posterior)] or samples
    verdict = max(sample.verdict for sample in pool)
    shown = max([sample for sample in pool if not math.isnan(sample.posterior)] or pool, key=_merit)
    if verdict != Verdict.REAL and not (called or set(everyone)) <= set(columns):
        reason = Verdict.OTHER_SAMPLE if carriers or not called else Verdict.NOT_CARRIED
        return replace(
            shown,
            verdict=reason
            if verdict == Verdict.ERROR or reason is Verdict.NOT_CARRIED
            else verdict,
            fdr=math.nan,
        )
    return replace(shown, verdict=verdict, fdr=shown.fdr if verdict == shown.verdict else math.nan)


def judge_site(site: Site, decisions: list[Decision | None], fdr: float | None) -> JudgedSite:
    """A record gets a filter if one allele earns it, and none stands that anyone may carry."""
    verdicts = [decision.verdict if decision else None for decision in decisions]
    is_error = [verdict is Verdict.ERROR for verdict in verdicts]
    if Verdict.REAL in verdicts:
        judged = JudgedSite(site, decisions, "real")
    elif True in is_error and not _has_other_allele(site, is_error):
        return JudgedSite(site, decisions, "filtered")
    else:
        judged = JudgedSite(site, decisions, "undecided" if any(decisions) else "not_judged")
    if fdr is not None:
        is_noise = [bool(d and d.fdr > fdr and d.verdict is not Verdict.ERROR) for d in decisions]
        falls = list(map(bool.__or__, is_error, is_noise))
        stands = any(v is Verdict.REAL and not out for v, out in zip(verdicts, falls, strict=True))
        judged.is_within_noise = (
            True in is_noise and not stands and not _has_other_allele(site, falls)
        )
    return judged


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
