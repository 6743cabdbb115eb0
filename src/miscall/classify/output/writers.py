"""Write judged sites as VCF, BCF, BED, TSV, the user's table or SysCall's two lists."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TextIO

from miscall.classify.classifier import Classifier
from miscall.classify.judging.decisions import Decision, JudgedSite
from miscall.classify.output.columns import (
    JudgedAllele,
    alleles_of,
    is_filtered,
    judged_alleles,
    number,
    our_columns,
)
from miscall.classify.output.marked_vcf import vcf_writer
from miscall.classify.output.user_table import user_table_writer
from miscall.formats.bcf import open_bcf
from miscall.formats.indexes import index_at_commit
from miscall.formats.outputs import Outputs, output_format
from miscall.formats.streams import StrPath
from miscall.formats.tables import spreadsheet_text
from miscall.formats.vcf import MISSING

Writer = Callable[[JudgedSite], object]

_SUFFIXES = {".bed": "bed", ".bed.gz": "bed", ".tsv": "tsv", ".tsv.gz": "tsv", ".bcf": "bcf"}
_SUFFIXES |= {".gz": "vcf.gz", ".bgz": "vcf.gz"}
_BED_COLUMNS = ("#chrom", "start", "end", "name", "score", "strand")


@dataclass(frozen=True)
class Request:
    """What the main output is to be."""

    path: StrPath | None
    format: str | None
    with_features: bool
    drop_filtered: bool
    write_index: bool
    arguments: Sequence[str]  # for the VCF's header

    def drops(self, allele: JudgedAllele, fdr: float | None) -> bool:
        return self.drop_filtered and allele.filter(fdr) != MISSING


def open_writers(
    files: Outputs,
    classifier: Classifier,
    request: Request,
    het: StrPath | None,
    errors: StrPath | None,
) -> list[Writer]:
    lists = ((het, False), (errors, True))
    writers = [list_writer(files.text(path), errors=kind) for path, kind in lists if path]
    chosen = output_format(request.path or "", request.format, _SUFFIXES, "vcf")
    if request.write_index:
        index_at_commit(files, request.path, chosen)
    if not (path := request.path):
        return writers
    compress = chosen == "vcf.gz" or None
    stream = open_bcf(files, path) if chosen == "bcf" else files.text(path, compress=compress)
    if chosen == "table":
        columns = our_columns(classifier.judge, request.with_features)
        main = user_table_writer(stream, classifier.sites, *columns, request.drop_filtered)
    elif chosen in ("bed", "bed6", "tsv"):
        main = table_writer(stream, classifier, request, chosen)
    else:
        options = request.with_features, request.drop_filtered, request.arguments
        main = vcf_writer(stream, classifier, *options)
    return [main, *writers]


def table_writer(
    stream: TextIO, classifier: Classifier, request: Request, layout: str
) -> Callable[[JudgedSite], None]:
    """A row for each ALT. bed6 has no more columns, since htsjdk takes them for BED12's."""
    place = ("chrom", "pos") if layout == "tsv" else _BED_COLUMNS
    columns, values = our_columns(classifier.judge, request.with_features)
    if layout != "bed6":
        stream.write("\t".join((*place, "ref", "alt", *columns)) + "\n")

    def write(judged: JudgedSite) -> None:
        site, rows = judged.site, (alleles_of(judged), judged_alleles(judged), values(judged))
        for (alt, decision), allele, ours in zip(*rows, strict=True):
            if request.drops(allele, classifier.judge.fdr):
                continue
            if layout == "tsv":
                row = [spreadsheet_text(site.contig), str(site.position + 1)]
            else:
                row = [site.contig, *_bed_start(judged, alt, decision)]
            if layout != "bed6":
                row += [*map(spreadsheet_text, (site.ref, alt)), *ours]
            stream.write("\t".join(row) + "\n")

    return write


def list_writer(stream: TextIO, *, errors: bool) -> Writer:
    """Lines of `contig:position posterior`, for the filtered sites or for all others."""

    def write(judged: JudgedSite) -> None:
        posteriors = [d.posterior for d in judged.decisions if d and not math.isnan(d.posterior)]
        if posteriors and is_filtered(judged) == errors:
            site = judged.site
            stream.write(f"{site.contig}:{site.position + 1}\t{number(max(posteriors), '')}\n")

    return write


def _bed_start(judged: JudgedSite, alt: str, decision: Decision | None) -> tuple[str, ...]:
    site, score, strand = judged.site, 0, "."
    if decision and decision.evidence is not None and not math.isnan(decision.posterior):
        score, strand = round(1000 * decision.posterior), "+-"[int(decision.evidence["is_reverse"])]
    start = max(site.position, 0)
    return str(start), str(start + len(site.ref)), f"{site.ref}>{alt}", str(score), strand
