"""Mark the records of a VCF, or make records for sites that came without."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TextIO

from miscall import __version__
from miscall.alignments.header import command_line
from miscall.classify.classifier import Classifier
from miscall.classify.judging.decisions import (
    FILTER,
    FILTERS,
    NOISE_FILTER,
    NORMAL_FILTER,
    Decision,
    JudgedSite,
)
from miscall.classify.output.columns import cause_of, number, text
from miscall.classify.output.features import COUNTS, Features, counts_of, feature_names
from miscall.classify.verdicts import CAUSE_NAMES, Verdict, words
from miscall.formats import vcf
from miscall.formats.caller_tables import FAILED_DEFINITION
from miscall.formats.vcf import MISSING

_FILTERS = {
    FILTER: "The reads show a sequencing error, not a variant",
    NORMAL_FILTER: "The normal sample shows the allele too",
    NOISE_FILTER: "The run's noise could give such reads: SYSCALL_FDR is above {fdr}",
}
_INFO = {
    "SYSCALL": ("A", "Float", "Posterior probability that the allele is in the sample"),
    "SYSCALL_UNDECIDED": ("0", "Flag", "The reads can't decide, so the record is no error"),
    "SYSCALL_REASON": (".", "String", "Why the reads can't decide"),
    "SYSCALL_CAUSE": (
        "A",
        "String",
        f"What made an ALT that is an error: {', '.join(CAUSE_NAMES)}",
    ),
    "SYSCALL_FDR": ("A", "Float", "The false discovery rate at which the variant would stand"),
    "SYSCALL_FRACTION": ("A", "Float", "The share of the molecules that hold the allele"),
    "SYSCALL_LIMIT": ("A", "Float", "The least fraction that would be real nine times in ten"),
    "SYSCALL_NORMAL": ("A", "Integer", "1 if the normal sample shows the allele too"),
    "SYSCALL_FEATURES": ("A", "String", "The evidence on each ALT. Format: {features}"),
}
_FORMAT = (
    '##FORMAT=<ID=SYSCALL,Number=A,Type=Float,Description="Posterior probability that the allele '
    'is in this sample">'
)


def vcf_writer(
    stream: TextIO,
    classifier: Classifier,
    with_features: bool,
    drop_filtered: bool,
    arguments: Sequence[str],
) -> Callable[[JudgedSite], None]:
    is_paper, has_samples = classifier.judge.is_paper, len(classifier.sites.samples) > 1
    names = feature_names(is_paper=is_paper)
    definitions = _definitions(classifier.judge.fdr, (*COUNTS, *names) if with_features else ())
    command = command_line("syscall-classify", arguments)
    definitions += [_FORMAT] * has_samples
    definitions += [f"##miscallVersion={__version__}", f"##miscallCommand={command}"]
    (classifier.sites.vcf_header or _new_header(classifier)).write(stream, definitions)
    columns = {library.column for library in classifier.libraries}

    def features(decision: Decision | None) -> str:
        row = decision.row if decision else None
        values = (*counts_of(row), *map(Features(row, is_paper=is_paper).get, names))
        return "|".join(text(value, MISSING) for value in values)

    def write(judged: JudgedSite) -> None:
        record = judged.site.record or _new_record(judged)
        if judged.outcome == "undecided" and _is_anothers_verdict(record, columns):
            _adopt_verdict(judged, record)
        else:
            items = _info_items(judged)
            if with_features and judged.site.alts and judged.outcome != "not_judged":
                items.append("SYSCALL_FEATURES=" + ",".join(map(features, judged.decisions)))
            record.replace_info(_INFO, items)
            for name in FILTERS:
                record.set_filter(name, name in judged.filters)
        if has_samples and judged.outcome != "not_judged":
            record.replace_format("SYSCALL", _posteriors_by_sample(judged.decisions))
        if not (drop_filtered and judged.filters):
            stream.write(str(record))

    return write


def _definitions(fdr: float | None, features: Sequence[str]) -> list[str]:
    """Filters are always declared, since bcftools refuses an expression that names another."""
    lines = [f'##FILTER=<ID={key},Description="{meaning}">' for key, meaning in _FILTERS.items()]
    lines += [
        f'##INFO=<ID={key},Number={count},Type={kind},Description="{meaning}">'
        for key, (count, kind, meaning) in _INFO.items()
        if features or key != "SYSCALL_FEATURES"
    ]
    blanks = {"fdr": "--fdr" if fdr is None else f"{fdr:g}", "features": "|".join(features)}
    return [line.format(**blanks) for line in lines]


def _new_header(classifier: Classifier) -> vcf.VcfHeader:
    reference = classifier.inputs[0].reference
    contigs = filter(reference.__contains__, classifier.listed.contigs)
    header = vcf.VcfHeader.for_contigs((name, reference.length(name)) for name in contigs)
    is_table = classifier.sites.lines is not None
    return replace(header, meta=f"{header.meta}{FAILED_DEFINITION}\n") if is_table else header


def _new_record(judged: JudgedSite) -> vcf.VcfRecord:
    site, status = judged.site, "PASS" if judged.outcome == "real" else MISSING
    alleles = site.ref, ",".join(site.alts) or MISSING
    fields = [site.contig, str(site.position + 1), MISSING, *alleles, MISSING, status, MISSING]
    return vcf.VcfRecord(fields, site.line)


def _is_anothers_verdict(record: vcf.VcfRecord, with_reads: set[int]) -> bool:
    """Whether an earlier run decided the record, perhaps by a sample that this run lacks."""
    if not record.has_info("SYSCALL") or record.has_info("SYSCALL_UNDECIDED"):
        return False
    samples = range(len(record.fields) - vcf.FIRST_SAMPLE)
    alleles = range(1, record.fields[vcf.ALT].count(",") + 2)
    carriers = [s for s in samples if any(record.carries(s, allele) for allele in alleles)]
    return not set(carriers or samples) <= with_reads


def _adopt_verdict(judged: JudgedSite, record: vcf.VcfRecord) -> None:
    """So that the summary counts what the file says."""
    judged.filters = list(filter(record.has_filter, FILTERS))
    judged.outcome = "in_normal" if NORMAL_FILTER in judged.filters else "real"
    if FILTER in judged.filters:
        judged.outcome = "filtered"


def _info_items(judged: JudgedSite) -> list[str]:
    values: Iterable[str]
    values, *others = [*map(_info_values, judged.decisions)] or [()]
    if others:
        values = map(",".join, zip(values, *others, strict=True))
    keys = "SYSCALL=", "SYSCALL_CAUSE=", "SYSCALL_FDR=", "SYSCALL_FRACTION=", "SYSCALL_LIMIT="
    items = [key + value for key, value in zip(keys, values, strict=False) if value.strip(".,")]
    if others and any(in_normal := [bool(its and its.is_in_normal) for its in judged.decisions]):
        items.append("SYSCALL_NORMAL=" + ",".join(str(int(its)) for its in in_normal))
    if judged.outcome == "undecided":
        undecided = [d for d in judged.decisions if d and d.verdict > Verdict.IN_NORMAL]
        reasons = dict.fromkeys(words(its.verdict, its.cause)[1] for its in undecided)
        items += ["SYSCALL_UNDECIDED", "SYSCALL_REASON=" + (",".join(reasons) or "other_allele")]
    return items


def _info_values(its: Decision | None) -> tuple[str, ...]:
    if its is None:
        return (MISSING,) * 5
    return (
        number(its.posterior, MISSING),
        cause_of(its),
        number(its.fdr, MISSING),
        number(its.fraction, MISSING),
        number(its.limit, MISSING),
    )


def _posteriors_by_sample(decisions: Sequence[Decision | None]) -> dict[int, str]:
    """By the VCF's column. Where several libraries share one, the likeliest speaks."""
    by_column: dict[int, list[float]] = defaultdict(lambda: [math.nan] * len(decisions))
    for allele, decision in enumerate(decisions):
        for its in decision.samples if decision else ():
            values = by_column[its.library.column]
            if math.isnan(values[allele]) or its.posterior > values[allele]:
                values[allele] = its.posterior
    return {
        column: ",".join(number(value, MISSING) for value in values)
        for column, values in by_column.items()
    }
