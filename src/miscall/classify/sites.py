"""The sites to judge, from a list or from the reads. They can be gone through more than once."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby

from miscall.alignments import Header
from miscall.alignments.regions import CONTIG_SHIFT, POSITION_MASK
from miscall.errors import DataError
from miscall.formats import vcf
from miscall.formats.bases import BASES
from miscall.formats.site_lists import EXPECTED, Site, read_site_list
from miscall.formats.streams import Source, open_input
from miscall.formats.tables import Line, read_lines
from miscall.pileup.terms import Records

Allele = tuple[str, int, str, str]


@dataclass(frozen=True)
class Sites:
    name: str  # for messages
    layout: str  # "vcf", "candidates" or a layout of `site_lists`
    read: Callable[[], Iterator[Site]]
    vcf_header: vcf.VcfHeader | None = None
    lines: Callable[[], Iterator[Line]] | None = None  # of a table, as they stand

    @property
    def samples(self) -> list[str]:
        return self.vcf_header.samples if self.vcf_header else []


def listed_sites(source: Source, layout: str | None = None) -> Sites:
    """`source` must be a file or a rewindable pipe, and stay open."""
    is_vcf = source.kind in ("VCF", "BCF")

    @contextmanager
    def reopened() -> Iterator[Source]:
        assert source.file
        with open_input(source.file) as opened:
            yield replace(opened, name=source.name)

    def lines() -> Iterator[Line]:
        with reopened() as again:
            yield from read_lines(again, EXPECTED)

    def read() -> Iterator[Site]:
        with reopened() as again:
            if is_vcf:
                yield from map(_site, vcf.read_vcf(again, with_meta=False)[1])
            else:
                yield from read_site_list(again, layout)[1]

    if is_vcf:
        return Sites(source.name, "vcf", read, vcf.read_vcf(source)[0])
    return Sites(source.name, read_site_list(source, layout)[0], read, lines=lines)


def given_sites(alleles: Iterable[Allele]) -> Sites:
    rows = list(alleles)

    def read() -> Iterator[Site]:
        for number, (contig, position, ref, alt) in enumerate(rows, 1):
            if position < 1:
                raise DataError(f"allele {number} is at {position}, but positions count from 1")
            yield Site(contig, position - 1, ref.upper(), alt.upper().split(","), number)

    return Sites("the alleles", "positions", read)


def found_sites(queries: Records, header: Header) -> Sites:
    def read() -> Iterator[Site]:
        for key, group in groupby(queries, lambda query: int(query["key"])):
            alts = [BASES[query["base"]] for query in group]
            yield Site(header.contigs[key >> CONTIG_SHIFT], key & POSITION_MASK, "", alts)

    return Sites("the candidates", "candidates", read)


def _site(record: vcf.VcfRecord) -> Site:
    fields = record.fields
    written = [] if fields[vcf.ALT] == vcf.MISSING else fields[vcf.ALT].split(",")
    alts = [alt.upper() if alt.isalpha() else alt for alt in written]  # others may hold a name
    position = int(fields[vcf.POS]) - 1
    return Site(fields[vcf.CHROM], position, fields[vcf.REF].upper(), alts, record.line, record)
