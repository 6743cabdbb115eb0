"""Write judged sites as VCF, BCF, BED, TSV, the user's table or SysCall's two lists."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TextIO

from miscall.classify.classifier import Classifier
from miscall.classify.judging.decisions import Decision, JudgedSite
from miscall.classify.output.columns import alleles_of, number, our_columns
from miscall.classify.output.marked_vcf import vcf_writer
from miscall.classify.output.user_table import user_table_writer
from miscall.formats.bcf import open_bcf
from miscall.formats.indexes import index_at_commit
from miscall.formats.outputs import Outputs, output_format
from miscall.formats.streams import StrPath
from miscall.formats.tables import spreadsheet_text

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

    def drops(self, decision: Decision | None) -> bool:
        return self.drop_filtered and bool(decision and decision.filters)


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
    has_normal = classifier.normal is not None
    columns = our_columns(
        classifier.judge, with_features=request.with_features, has_normal=has_normal
    )
    if chosen == "table":
        main = user_table_writer(stream, classifier.sites, *columns, request.drop_filtered)
    elif chosen in ("bed", "bed6", "tsv"):
        main = table_writer(stream, *columns, request, chosen)
    else:
        options = request.with_features, request.drop_filtered, request.arguments
        main = vcf_writer(stream, classifier, *options)
    return [main, *writers]


def table_writer(
    stream: TextIO,
    columns: Sequence[str],
    values: Callable[[JudgedSite], Iterable[Sequence[str]]],
    request: Request,
    layout: str,
) -> Callable[[JudgedSite], None]:
    """A row for each ALT. bed6 has no more columns, since htsjdk takes them for BED12's."""
    place = ("chrom", "pos") if layout == "tsv" else _BED_COLUMNS
    if layout != "bed6":
        stream.write("\t".join((*place, "ref", "alt", *columns)) + "\n")

    def write(judged: JudgedSite) -> None:
        site = judged.site
        for (alt, decision), ours in zip(alleles_of(judged), values(judged), strict=True):
            if request.drops(decision):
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
        if posteriors and bool(judged.filters) == errors:
            site = judged.site
            stream.write(f"{site.contig}:{site.position + 1}\t{number(max(posteriors), '')}\n")

    return write


def _bed_start(judged: JudgedSite, alt: str, decision: Decision | None) -> tuple[str, ...]:
    site, score, strand = judged.site, 0, "."
    if decision and decision.row is not None and not math.isnan(decision.posterior):
        score, strand = round(1000 * decision.posterior), "+-"[int(decision.row["is_reverse"])]
    start = max(site.position, 0)
    return str(start), str(start + len(site.ref)), f"{site.ref}>{alt}", str(score), strand
