"""What every output says of an allele."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from miscall.classify.judging import paper
from miscall.classify.judging.decisions import Decision, JudgedSite
from miscall.classify.model import PAPER, FeatureSet
from miscall.classify.verdicts import VERDICT_WORDS, Judge, Verdict
from miscall.formats.bases import BASES
from miscall.formats.vcf import MISSING

FILTER, NOISE_FILTER = "SystematicError", "WithinNoise"
_COUNTS = ("alt_forward", "depth_forward", "alt_reverse", "depth_reverse")
_OTHER_EVIDENCE = (
    "context",
    "alt_quality",
    "ref_quality",
    "mates_confirm",
    "mates_contradict",
    "mates_shift",
    "panel_shift",
)


class JudgedAllele(NamedTuple):
    """The columns of the TSV, without the counts."""

    chrom: str
    pos: int  # from 1
    ref: str
    alt: str
    posterior: float  # NaN if no read shows the allele
    verdict: str
    reason: str
    cause: str
    fdr: float

    def filter(self, fdr: float | None) -> str:
        is_noise = fdr is not None and self.fdr > fdr
        return FILTER if self.verdict == "error" else NOISE_FILTER if is_noise else MISSING


def is_filtered(judged: JudgedSite) -> bool:
    return judged.outcome == "filtered" or judged.is_within_noise


def judged_alleles(judged: JudgedSite) -> Iterator[JudgedAllele]:
    site = judged.site
    for alt, decision in alleles_of(judged):
        words = VERDICT_WORDS[decision.verdict] if decision else ("not_judged", MISSING)
        posterior, fdr = (decision.posterior, decision.fdr) if decision else (math.nan, math.nan)
        place = site.contig, site.position + 1, site.ref, alt
        yield JudgedAllele(*place, posterior, *words, cause_of(decision), fdr)


def alleles_of(judged: JudgedSite) -> Iterator[tuple[str, Decision | None]]:
    return zip(judged.site.alts or [MISSING], judged.decisions or [None], strict=True)


def cause_of(decision: Decision | None) -> str:
    return decision.cause if decision and decision.verdict is Verdict.ERROR else MISSING


def evidence_names(feature_set: FeatureSet, with_features: bool = True) -> tuple[str, ...]:
    return (*_COUNTS, *_OTHER_EVIDENCE, *feature_set.names) if with_features else _COUNTS


def our_columns(
    judge: Judge, with_features: bool
) -> tuple[tuple[str, ...], Callable[[JudgedSite], Iterator[tuple[str, ...]]]]:
    """The names of the columns that every table gets, and their values for each ALT of a site."""
    feature_set, has_fdr = judge.model.feature_set, judge.fdr is not None
    names = evidence_names(feature_set, with_features)

    def values(judged: JudgedSite) -> Iterator[tuple[str, ...]]:
        for (_, decision), allele in zip(alleles_of(judged), judged_alleles(judged), strict=True):
            evidence = evidence_texts(decision, feature_set, "NA", len(names))
            posterior, fdr = number(allele.posterior, "NA"), number(allele.fdr, "NA")
            mark = [allele.filter(judge.fdr)] * has_fdr
            yield posterior, allele.verdict, allele.reason, *evidence, allele.cause, fdr, *mark

    return ("posterior", "verdict", "reason", *names, "cause", "fdr", *["filter"] * has_fdr), values


def evidence_texts(
    decision: Decision | None, feature_set: FeatureSet, missing: str, wanted: int
) -> list[str]:
    """The first `wanted` of the counts, the other evidence and the features."""
    if decision is None or decision.evidence is None or decision.judgement is None:
        return [missing] * wanted
    row = decision.evidence
    calls, depth = row["calls"].tolist(), row["depth"].tolist()
    texts = list(map(str, (calls[0], depth[0], calls[1], depth[1])))
    if wanted == len(texts) or not any(calls):
        return texts + [missing] * (wanted - len(texts))
    letters = BASES + "N"
    texts.append("".join(letters[base] for base in row["context"]))
    texts += [number(row[field], missing) for field in ("quality", "reference_quality")]
    texts += [str(row[field]) for field in ("confirmed", "contradicted")]
    texts += [number(decision.judgement[field], missing) for field in ("mates", "panel")]
    bases = paper.BASE_FEATURES if feature_set is PAPER else 0
    texts += [letters[int(base)] for base in row["features"][:bases]]
    return texts + [number(value, missing) for value in row["features"][bases:].tolist()]


def number(value: float, missing: str) -> str:
    if value != value:
        return missing
    # What is smaller would not fit the single precision that BCF stores.
    return f"{value:.4g}" if abs(value) >= 1e-12 else "0"
