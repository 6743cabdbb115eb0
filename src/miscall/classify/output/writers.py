"""Write judged sites as VCF, BCF, BED, TSV, the user's table or SysCall's two lists."""

import math
from collections.abc import Callable
from typing import TextIO

from miscall.classify.classifier import Classifier
from miscall.classify.judging.decisions import Decision, JudgedSite
from miscall.classify.output.columns import alleles_of, number, our_columns
from miscall.classify.output.marked_vcf import vcf_writer
from miscall.classify.output.user_table import user_table_writer
from miscall.formats.bcf import open_bcf
from miscall.formats.outputs import Outputs, output_format
from miscall.formats.streams import StrPath
from miscall.formats.tables import spreadsheet_text

Writer = Callable[[JudgedSite], object]

_SUFFIXES = {".bed": "bed", ".bed.gz": "bed", ".tsv": "tsv", ".tsv.gz": "tsv", ".bcf": "bcf"}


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
        columns = our_columns(classifier.judge, with_features)
        return [user_table_writer(stream, classifier.sites, *columns), *writers]
    if chosen == "bed6":
        return [bed6_writer(stream), *writers]
    if chosen in ("bed", "tsv"):
        return [table_writer(stream, classifier, with_features, as_bed=chosen == "bed"), *writers]
    return [vcf_writer(stream, classifier, with_features), *writers]


def table_writer(
    stream: TextIO, classifier: Classifier, with_features: bool, *, as_bed: bool
) -> Writer:
    """A row for each ALT allele."""
    place = ("#chrom", "start", "end", "name", "score", "strand") if as_bed else ("chrom", "pos")
    columns, values = our_columns(classifier.judge, with_features)
    stream.write("\t".join((*place, "ref", "alt", *columns)) + "\n")

    def write(judged: JudgedSite) -> None:
        site = judged.site
        for (alt, decision), ours in zip(alleles_of(judged), values(judged), strict=True):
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
        for allele in alleles_of(judged):
            stream.write("\t".join((judged.site.contig, *_bed_start(judged, *allele))) + "\n")

    return write


def list_writer(stream: TextIO, *, errors: bool) -> Writer:
    """Lines of `contig:position posterior`, for the filtered sites or for all others."""

    def write(judged: JudgedSite) -> None:
        posteriors = [d.posterior for d in judged.decisions if d and not math.isnan(d.posterior)]
        if posteriors and (judged.outcome == "filtered" or judged.is_within_noise) == errors:
            site = judged.site
            stream.write(f"{site.contig}:{site.position + 1}\t{number(max(posteriors), '')}\n")

    return write


def _bed_start(judged: JudgedSite, alt: str, decision: Decision | None) -> tuple[str, ...]:
    site, score, strand = judged.site, 0, "."
    if decision and decision.evidence is not None and not math.isnan(decision.posterior):
        score, strand = round(1000 * decision.posterior), "+-"[int(decision.evidence["is_reverse"])]
    start = max(site.position, 0)
    return str(start), str(start + len(site.ref)), f"{site.ref}>{alt}", str(score), strand
