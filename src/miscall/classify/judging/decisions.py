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
    evidence: np.void | None = None
    judgement: np.void | None = None


@dataclass(slots=True)
class JudgedSite:
    site: Site
    decisions: list[Decision | None]  # for each ALT; None if it is no substitution
    outcome: Literal["filtered", "real", "undecided", "not_judged"]


def across_bases(bases: Sequence[Decision]) -> Decision:
    """A multi-base allele is as good as its worst base, provided that the reads show them all."""
    if len(bases) == 1:
        return bases[0]
    unseen = [base for base in bases if math.isnan(base.posterior)]
    worst = min(bases, key=_merit, default=Decision(Verdict.NO_COVERAGE))
    return unseen[0] if unseen else worst


def across_samples(samples: Sequence[Decision], carries: Sequence[bool]) -> Decision:
    """An allele is as good as in its best carrier. Other samples can't make it an error.

    `carries` is empty for a record without genotypes, where whoever shows the allele carries it.
    """
    if not carries:
        shows = [not math.isnan(sample.posterior) for sample in samples]
        carries = shows if any(shows) else [True] * len(samples)
    carriers = [sample for sample, is_carrier in zip(samples, carries, strict=True) if is_carrier]
    if len(carriers) == 1:
        return carriers[0]
    pool = carriers or samples
    verdict = max(sample.verdict for sample in pool)
    shown = max([sample for sample in pool if not math.isnan(sample.posterior)] or pool, key=_merit)
    if not carriers and verdict != Verdict.REAL:
        verdict = Verdict.NOT_CARRIED
    return replace(shown, verdict=verdict)


def carried_alleles(site: Site, column: int) -> set[int] | None:
    """The alleles in a sample's genotype, or None if it may carry any."""
    if site.record is None:
        return None
    genotype = site.record.genotype(column)
    is_only_sample = len(site.record.fields) == FIRST_SAMPLE + 1
    return None if is_only_sample and not genotype else genotype


def judge_site(site: Site, decisions: list[Decision | None]) -> JudgedSite:
    """A record is filtered if it has an error, and no other allele that anyone may carry."""
    verdicts = [decision.verdict if decision else None for decision in decisions]
    if Verdict.REAL in verdicts:
        return JudgedSite(site, decisions, "real")
    if Verdict.ERROR in verdicts and (len(verdicts) == 1 or not _has_other_allele(site, verdicts)):
        return JudgedSite(site, decisions, "filtered")
    return JudgedSite(site, decisions, "undecided" if any(decisions) else "not_judged")


def _has_other_allele(site: Site, verdicts: Sequence[Verdict | None]) -> bool:
    others = {
        number
        for number, (alt, verdict) in enumerate(zip(site.alts, verdicts, strict=True), 1)
        if verdict != Verdict.ERROR and alt not in _PLACEHOLDERS
    }
    samples = len(site.record.fields) - FIRST_SAMPLE if site.record else 0
    genotypes = (carried_alleles(site, column) for column in range(max(samples, 1)))
    return any(others if alleles is None else others & alleles for alleles in genotypes)


def _merit(decision: Decision) -> tuple[int, float]:
    return decision.verdict, decision.posterior
