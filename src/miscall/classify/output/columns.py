"""What every output says of an allele."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from miscall.classify.judging.decisions import Decision, JudgedSite
from miscall.classify.output.features import COUNTS, Features, counts_of, feature_names
from miscall.classify.verdicts import CAUSE_NAMES, Judge, Verdict, words
from miscall.formats.tables import spreadsheet_text
from miscall.formats.vcf import MISSING

_FIRST_COLUMNS = ("posterior", "verdict", "reason")


class JudgedAllele(NamedTuple):
    """The columns of the TSV."""

    chrom: str
    pos: int  # from 1
    ref: str
    alt: str
    posterior: float = math.nan  # NaN if no read shows the allele
    verdict: str = "not_judged"
    reason: str = MISSING
    cause: str = MISSING
    fdr: float = math.nan
    filter: str = MISSING
    fraction: float = math.nan
    limit: float = math.nan
    sample: str = MISSING
    alt_forward: int | None = None
    depth_forward: int | None = None
    alt_reverse: int | None = None
    depth_reverse: int | None = None
    evidence: Mapping[str, object] = {}  # the columns of --with-features


def judged_allele(
    judged: JudgedSite, alt: str, decision: Decision | None, judge: Judge
) -> JudgedAllele:
    place = judged.site.contig, judged.site.position + 1, judged.site.ref, alt
    if decision is None:
        return JudgedAllele(*place)
    return JudgedAllele(
        *(*place, decision.posterior, *words(decision.verdict, decision.cause), cause_of(decision)),
        *(decision.fdr, ";".join(decision.filters) or MISSING, decision.fraction, decision.limit),
        decision.library.name or MISSING,
        *counts_of(decision.row),
        Features(decision.row, is_paper=judge.is_paper),
    )


def alleles_of(judged: JudgedSite) -> Iterator[tuple[str, Decision | None]]:
    return zip(judged.site.alts or [MISSING], judged.decisions or [None], strict=True)


def cause_of(decision: Decision | None) -> str:
    is_error = decision and decision.verdict is Verdict.ERROR
    return CAUSE_NAMES[decision.cause] if decision and is_error else MISSING


def our_columns(
    judge: Judge, *, with_features: bool, has_normal: bool
) -> tuple[tuple[str, ...], Callable[[JudgedSite], Iterator[tuple[str, ...]]]]:
    """The names of the columns that every table gets, and their values for each ALT of a site."""
    features = feature_names(is_paper=judge.is_paper) if with_features else ()
    has_filter = judge.fdr is not None or has_normal

    def values(judged: JudgedSite) -> Iterator[tuple[str, ...]]:
        for alt, decision in alleles_of(judged):
            its = judged_allele(judged, alt, decision, judge)
            yield (
                *(text(its.posterior, "NA"), its.verdict, its.reason),
                *(text(getattr(its, name), "NA") for name in COUNTS),
                *(text(its.evidence.get(name), "NA") for name in features),
                *(its.cause, text(its.fdr, "NA"), *[its.filter] * has_filter),
                *(text(its.fraction, "NA"), text(its.limit, "NA"), spreadsheet_text(its.sample)),
            )

    last = "cause", "fdr", *["filter"] * has_filter, "fraction", "limit", "sample"
    return (*_FIRST_COLUMNS, *COUNTS, *features, *last), values


def count_our_columns(header: list[str]) -> int:
    """How many of a table's last columns an earlier run added."""
    first = [*_FIRST_COLUMNS, *COUNTS]
    starts = [at for at in range(len(header)) if header[at : at + len(first)] == first]
    return len(header) - starts[-1] if starts and header[-1] in ("fdr", "filter", "sample") else 0


def text(value: object, missing: str) -> str:
    if isinstance(value, float):
        return number(value, missing)
    return missing if value is None else str(value)


def number(value: float, missing: str) -> str:
    if value != value:
        return missing
    # What is smaller would not fit the single precision that BCF stores.
    return f"{value:.4g}" if abs(value) >= 1e-12 else "0"
