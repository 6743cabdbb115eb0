"""Mark the records of a VCF, or make records for sites that came without."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TextIO

from miscall import __version__
from miscall.alignments.header import command_line
from miscall.classify.classifier import Classifier
from miscall.classify.judging.causes import CAUSES
from miscall.classify.judging.decisions import JudgedSite
from miscall.classify.output.columns import (
    FILTER,
    NOISE_FILTER,
    cause_of,
    evidence_names,
    evidence_texts,
    is_filtered,
    number,
)
from miscall.classify.verdicts import VERDICT_WORDS, Verdict
from miscall.formats import vcf
from miscall.formats.caller_tables import FAILED_DEFINITION
from miscall.formats.vcf import MISSING

_DEFINITIONS = (
    f'##FILTER=<ID={FILTER},Description="The reads show a sequencing error, not a variant">',
    '##INFO=<ID=SYSCALL,Number=A,Type=Float,Description="Posterior probability that the variant '
    'is real">',
    "##INFO=<ID=SYSCALL_UNDECIDED,Number=0,Type=Flag,Description=\"The reads can't decide, so the "
    'record is not filtered">',
    '##INFO=<ID=SYSCALL_REASON,Number=.,Type=String,Description="Why the reads can\'t decide">',
    '##INFO=<ID=SYSCALL_CAUSE,Number=A,Type=String,Description="What made an ALT that is an error: '
    f'{", ".join(CAUSES)}">',
    '##INFO=<ID=SYSCALL_FDR,Number=A,Type=Float,Description="The false discovery rate at which the '
    'variant would stand">',
)
_KEYS = {f"SYSCALL{key}" for key in ("", "_UNDECIDED", "_REASON", "_CAUSE", "_FDR", "_FEATURES")}


def vcf_writer(
    stream: TextIO,
    classifier: Classifier,
    with_features: bool,
    drop_filtered: bool,
    arguments: Sequence[str],
) -> Callable[[JudgedSite], None]:
    feature_set, fdr = classifier.judge.model.feature_set, classifier.judge.fdr
    definitions, names = list(_DEFINITIONS), evidence_names(feature_set)
    # Always declared, since bcftools refuses an expression that names an undeclared filter.
    limit = "--fdr" if fdr is None else f"{fdr:g}"
    meaning = f"The run's noise would often give such reads: SYSCALL_FDR is above {limit}"
    definitions.append(f'##FILTER=<ID={NOISE_FILTER},Description="{meaning}">')
    if with_features:
        meaning = f"The evidence on each ALT. Format: {'|'.join(names)}"
        definitions.append(
            f'##INFO=<ID=SYSCALL_FEATURES,Number=A,Type=String,Description="{meaning}">'
        )
    command = command_line("syscall-classify", arguments)
    definitions += [f"##miscallVersion={__version__}", f"##miscallCommand={command}"]
    (classifier.sites.vcf_header or _new_header(classifier)).write(stream, definitions)

    def write(judged: JudgedSite) -> None:
        record = judged.site.record or _new_record(judged)
        if judged.outcome == "undecided" and _is_anothers_verdict(record, classifier.columns):
            # The summary counts what the file says.
            judged.outcome = "filtered" if record.has_filter(FILTER) else "real"
            judged.is_within_noise = record.has_filter(NOISE_FILTER)
        else:
            items = _info_items(judged)
            if with_features and judged.site.alts and judged.outcome != "not_judged":
                rows = (
                    evidence_texts(d, feature_set, MISSING, len(names)) for d in judged.decisions
                )
                items.append("SYSCALL_FEATURES=" + ",".join(map("|".join, rows)))
            record.replace_info(_KEYS, items)
            record.set_filter(FILTER, judged.outcome == "filtered")
            record.set_filter(NOISE_FILTER, judged.is_within_noise)
        if not (drop_filtered and is_filtered(judged)):
            stream.write(str(record))

    return write


def _new_header(classifier: Classifier) -> vcf.VcfHeader:
    reference = classifier.reads.reference
    contigs = filter(reference.__contains__, classifier.listed.contigs)
    header = vcf.VcfHeader.for_contigs((name, reference.length(name)) for name in contigs)
    is_table = classifier.sites.lines is not None
    return replace(header, meta=f"{header.meta}{FAILED_DEFINITION}\n") if is_table else header


def _new_record(judged: JudgedSite) -> vcf.VcfRecord:
    site, status = judged.site, "PASS" if judged.outcome == "real" else MISSING
    alleles = site.ref, ",".join(site.alts) or MISSING
    fields = [site.contig, str(site.position + 1), MISSING, *alleles, MISSING, status, MISSING]
    return vcf.VcfRecord(fields, site.line)


def _is_anothers_verdict(record: vcf.VcfRecord, with_reads: Sequence[int]) -> bool:
    """Whether an earlier run decided the record, perhaps by a sample that this run lacks."""
    if not record.has_info("SYSCALL") or record.has_info("SYSCALL_UNDECIDED"):
        return False
    samples = range(len(record.fields) - vcf.FIRST_SAMPLE)
    alleles = range(1, record.fields[vcf.ALT].count(",") + 2)
    carriers = [s for s in samples if any(record.carries(s, allele) for allele in alleles)]
    return not set(carriers or samples) <= set(with_reads)


def _info_items(judged: JudgedSite) -> list[str]:
    posteriors, causes, rates = [], [], []
    for decision in judged.decisions:
        posteriors.append(number(decision.posterior, MISSING) if decision else MISSING)
        causes.append(cause_of(decision))
        rates.append(number(decision.fdr, MISSING) if decision else MISSING)
    items = [
        key + ",".join(values)
        for key, values in (
            ("SYSCALL=", posteriors),
            ("SYSCALL_CAUSE=", causes),
            ("SYSCALL_FDR=", rates),
        )
        if values.count(MISSING) < len(values)
    ]
    if judged.outcome == "undecided":
        undecided = [d for d in judged.decisions if d and d.verdict != Verdict.ERROR]
        reasons = dict.fromkeys(VERDICT_WORDS[decision.verdict][1] for decision in undecided)
        items += ["SYSCALL_UNDECIDED", "SYSCALL_REASON=" + (",".join(reasons) or "other_allele")]
    return items
