"""Write judged sites as VCF, BCF, BED, TSV, the user's table or SysCall's two lists."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TextIO

from miscall.classify.classifier import Classifier
from miscall.classify.judging import paper
from miscall.classify.judging.decisions import Decision, JudgedSite
from miscall.classify.model import PAPER, FeatureSet
from miscall.classify.output.user_table import user_table_writer
from miscall.classify.verdicts import VERDICT_WORDS, Verdict
from miscall.formats import vcf
from miscall.formats.bases import BASES
from miscall.formats.bcf import open_bcf
from miscall.formats.caller_tables import FAILED_DEFINITION
from miscall.formats.outputs import Outputs, output_format
from miscall.formats.streams import StrPath
from miscall.formats.tables import spreadsheet_text

Writer = Callable[[JudgedSite], object]

FILTER = "SystematicError"
_DEFINITIONS = (
    f'##FILTER=<ID={FILTER},Description="The reads show a sequencing error, not a variant">',
    '##INFO=<ID=SYSCALL,Number=A,Type=Float,Description="Posterior probability that the variant '
    'is real">',
    "##INFO=<ID=SYSCALL_UNDECIDED,Number=0,Type=Flag,Description=\"The reads can't decide, so the "
    'record is not filtered">',
    '##INFO=<ID=SYSCALL_REASON,Number=.,Type=String,Description="Why the reads can\'t decide">',
)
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
_SUFFIXES = {".bed": "bed", ".bed.gz": "bed", ".tsv": "tsv", ".tsv.gz": "tsv", ".bcf": "bcf"}


class JudgedAllele(NamedTuple):
    """The first columns of the TSV."""

    chrom: str
    pos: int  # from 1
    ref: str
    alt: str
    posterior: float  # NaN if no read shows the allele
    verdict: str
    reason: str


def judged_alleles(judged: JudgedSite) -> Iterator[JudgedAllele]:
    site = judged.site
    for alt, decision in _alleles(judged):
        words = VERDICT_WORDS[decision.verdict] if decision else ("not_judged", ".")
        posterior = decision.posterior if decision else math.nan
        yield JudgedAllele(site.contig, site.position + 1, site.ref, alt, posterior, *words)


def open_writers(
    files: Outputs,
    classifier: Classifier,
    output: StrPath | None,
    file_format: str | None,
    with_features: bool,
    het: StrPath | None,
    errors: StrPath | None,
) -> list[Writer]:
    lists = ((het, False), (errors, True))
    writers = [list_writer(files.text(path), errors=kind) for path, kind in lists if path]
    if not output:
        return writers
    chosen = output_format(output, file_format, _SUFFIXES, "vcf")
    if chosen == "bcf":
        return [vcf_writer(open_bcf(files, output), classifier, with_features), *writers]
    stream = files.text(output, compress=chosen == "vcf.gz" or None)
    if chosen == "table":
        columns = our_columns(classifier, with_features)
        return [user_table_writer(stream, classifier.sites, *columns), *writers]
    if chosen == "bed6":
        return [bed6_writer(stream), *writers]
    if chosen in ("bed", "tsv"):
        return [table_writer(stream, classifier, with_features, as_bed=chosen == "bed"), *writers]
    return [vcf_writer(stream, classifier, with_features), *writers]


def vcf_writer(stream: TextIO, classifier: Classifier, with_features: bool) -> Writer:
    feature_set = classifier.judge.model.feature_set
    header = classifier.sites.vcf_header or _new_header(classifier)
    names = "|".join((*_COUNTS, *_OTHER_EVIDENCE, *feature_set.names))
    listing = (
        '##INFO=<ID=SYSCALL_FEATURES,Number=A,Type=String,Description="The evidence on each ALT. '
        f'Format: {names}">'
    )
    header.write(stream, [*_DEFINITIONS, listing] if with_features else _DEFINITIONS)
    keys = {"SYSCALL", "SYSCALL_UNDECIDED", "SYSCALL_REASON"}
    keys |= {"SYSCALL_FEATURES"} if with_features else set()

    def write(judged: JudgedSite) -> None:
        record = judged.site.record or _new_record(judged)
        # A run that can't decide, as with another sample's reads, leaves an earlier result alone.
        is_decided = judged.outcome in ("filtered", "real")
        if is_decided or (judged.outcome == "undecided" and not _was_decided(record)):
            items = _info_items(judged)
            if with_features and judged.site.alts:
                texts = ("|".join(_evidence(d, feature_set, vcf.MISSING)) for d in judged.decisions)
                items.append("SYSCALL_FEATURES=" + ",".join(texts))
            record.replace_info(keys, items)
            if is_decided:
                record.set_filter(FILTER, judged.outcome == "filtered")
        stream.write(str(record))

    return write


def our_columns(
    classifier: Classifier, with_features: bool
) -> tuple[tuple[str, ...], Callable[[JudgedSite], Iterator[tuple[str, ...]]]]:
    """The names of the columns that every table gets, and their values for each ALT of a site."""
    feature_set = classifier.judge.model.feature_set
    extra = (*_OTHER_EVIDENCE, *feature_set.names) if with_features else ()

    def values(judged: JudgedSite) -> Iterator[tuple[str, ...]]:
        for _, decision in _alleles(judged):
            yield (
                _number(decision.posterior if decision else math.nan, "NA"),
                *(VERDICT_WORDS[decision.verdict] if decision else ("not_judged", ".")),
                *_evidence(decision, feature_set, "NA", len(_COUNTS) + len(extra)),
            )

    return ("posterior", "verdict", "reason", *_COUNTS, *extra), values


def table_writer(
    stream: TextIO, classifier: Classifier, with_features: bool, *, as_bed: bool
) -> Writer:
    """A row for each ALT allele."""
    place = ("#chrom", "start", "end", "name", "score", "strand") if as_bed else ("chrom", "pos")
    columns, values = our_columns(classifier, with_features)
    stream.write("\t".join((*place, "ref", "alt", *columns)) + "\n")

    def write(judged: JudgedSite) -> None:
        site = judged.site
        for (alt, decision), ours in zip(_alleles(judged), values(judged), strict=True):
            start = _bed_start(judged, alt, decision) if as_bed else (str(site.position + 1),)
            row = (
                site.contig if as_bed else spreadsheet_text(site.contig),
                *start,
                *map(spreadsheet_text, (site.ref, alt)),
                *ours,
            )
            stream.write("\t".join(row) + "\n")

    return write


def bed6_writer(stream: TextIO) -> Writer:
    """The standard columns alone, since htsjdk takes any more for those of BED12."""

    def write(judged: JudgedSite) -> None:
        for allele in _alleles(judged):
            stream.write("\t".join((judged.site.contig, *_bed_start(judged, *allele))) + "\n")

    return write


def list_writer(stream: TextIO, *, errors: bool) -> Writer:
    """Lines of `contig:position posterior`, for the filtered sites or for all others."""

    def write(judged: JudgedSite) -> None:
        posteriors = [d.posterior for d in judged.decisions if d and not math.isnan(d.posterior)]
        if posteriors and (judged.outcome == "filtered") == errors:
            site = judged.site
            stream.write(f"{site.contig}:{site.position + 1}\t{_number(max(posteriors), '')}\n")

    return write


def _new_header(classifier: Classifier) -> vcf.VcfHeader:
    reference = classifier.reads.reference
    contigs = filter(reference.__contains__, classifier.query_maker.contigs)
    header = vcf.VcfHeader.for_contigs((name, reference.length(name)) for name in contigs)
    is_table = classifier.sites.lines and classifier.sites.layout != "bed"
    return replace(header, meta=f"{header.meta}{FAILED_DEFINITION}\n") if is_table else header


def _new_record(judged: JudgedSite) -> vcf.VcfRecord:
    site, missing = judged.site, vcf.MISSING
    alts = ",".join(site.alts) or missing
    status = "PASS" if judged.outcome == "real" else missing
    fields = [
        site.contig,
        str(site.position + 1),
        missing,
        site.ref,
        alts,
        missing,
        status,
        missing,
    ]
    return vcf.VcfRecord(fields, site.line)


def _was_decided(record: vcf.VcfRecord) -> bool:
    return record.has_info("SYSCALL") and not record.has_info("SYSCALL_UNDECIDED")


def _info_items(judged: JudgedSite) -> list[str]:
    posteriors = [_number(d.posterior if d else math.nan, vcf.MISSING) for d in judged.decisions]
    items = ["SYSCALL=" + ",".join(posteriors)] if set(posteriors) != {vcf.MISSING} else []
    if judged.outcome == "undecided":
        undecided = [d for d in judged.decisions if d and d.verdict != Verdict.ERROR]
        reasons = dict.fromkeys(VERDICT_WORDS[decision.verdict][1] for decision in undecided)
        items += ["SYSCALL_UNDECIDED", "SYSCALL_REASON=" + (",".join(reasons) or "other_allele")]
    return items


def _alleles(judged: JudgedSite) -> Iterator[tuple[str, Decision | None]]:
    return zip(judged.site.alts or [vcf.MISSING], judged.decisions or [None], strict=True)


def _bed_start(judged: JudgedSite, alt: str, decision: Decision | None) -> tuple[str, ...]:
    site, score, strand = judged.site, 0, "."
    if decision and decision.evidence is not None and not math.isnan(decision.posterior):
        score, strand = round(1000 * decision.posterior), "+-"[int(decision.evidence["is_reverse"])]
    start = max(site.position, 0)
    return str(start), str(start + len(site.ref)), f"{site.ref}>{alt}", str(score), strand


def _evidence(
    decision: Decision | None, feature_set: FeatureSet, missing: str, wanted: int = 17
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
    texts += [_number(row[field], missing) for field in ("quality", "reference_quality")]
    texts += [str(row[field]) for field in ("confirmed", "contradicted")]
    texts += [_number(decision.judgement[field], missing) for field in ("mates", "panel")]
    bases = paper.BASE_FEATURES if feature_set is PAPER else 0
    texts += [letters[int(base)] for base in row["features"][:bases]]
    return texts + [_number(value, missing) for value in row["features"][bases:].tolist()]


def _number(value: float, missing: str) -> str:
    # Rounding keeps a posterior within the range of the single precision that BCF stores.
    return missing if math.isnan(value) else f"{round(float(value), 12) + 0:.4g}"
