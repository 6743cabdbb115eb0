"""The sites to judge, from a list or from the reads. They can be gone through more than once."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from miscall.errors import UsageError
from miscall.formats import vcf
from miscall.formats.site_lists import EXPECTED, Site, read_site_list, site_at_position
from miscall.formats.streams import Source, open_input
from miscall.formats.tables import LOCUS, Line, Row, read_lines

SiteList = Any  # a path, a DataFrame, or rows as for `given_sites`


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

    @cached_property
    def normal_columns(self) -> set[int]:
        """The samples that a somatic caller names as normals, beside one of a tumour."""
        meta = self.vcf_header.meta if self.vcf_header else ""
        names = {"NORMAL", *map(str.upper, re.findall(r"^##normal_sample=(.*)", meta, re.M))}
        normals = {column for column, name in enumerate(self.samples) if name.upper() in names}
        is_somatic = len(names) > 1 or {"TUMOR", "TUMOUR"} & set(map(str.upper, self.samples))
        return normals if is_somatic and len(normals) < len(self.samples) else set()


@contextmanager
def open_sites(
    sites: SiteList, asked: Sequence[str] = (), layout: str | None = None
) -> Iterator[Sites | None]:
    """The sites of --sites or of --site. None if there is neither."""
    if sites is None:
        yield asked_sites(asked) if asked else None
    elif asked:
        raise UsageError("give either --site or --sites")
    elif isinstance(sites, str | os.PathLike):
        with open_input(sites, rewindable=True) as source:
            yield listed_sites(source, layout)
    elif hasattr(sites, "to_csv"):  # a DataFrame, known without importing pandas
        with tempfile.NamedTemporaryFile(prefix="miscall-") as table:
            sites.to_csv(table.name, sep="\t", index=any(sites.index.names))
            with open_input(table.name) as source:
                yield listed_sites(replace(source, name="the DataFrame"), layout)
    else:
        yield given_sites(sites)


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


def given_sites(alleles: Iterable[Sequence[object]], name: str = "the alleles") -> Sites:
    """Each is a contig and a position from 1, with or without REF and ALT."""
    header = ["chrom", "pos", "ref", "alt"]
    rows = [Row(name, line, list(map(str, one)), header) for line, one in enumerate(alleles, 1)]
    return Sites(name, "positions", lambda: map(site_at_position, rows))


def asked_sites(texts: Iterable[str]) -> Sites:
    """From chr:pos or chr:pos:ref:alt. A contig's name may hold colons."""
    alleles = []
    for text in texts:
        if not (locus := LOCUS.fullmatch(text.strip())) or not locus["pos"].strip("0,"):
            raise UsageError(f"--site takes CHR:POS or CHR:POS:REF:ALT, from 1, not {text!r}")
        alleles.append(locus.groups(""))
    return given_sites(alleles, "--site")


def _site(record: vcf.VcfRecord) -> Site:
    contig, position, _, ref, written = record.fields[: vcf.ALT + 1]
    alts = [] if written == vcf.MISSING else written.split(",")
    if not written.isupper():
        alts = [alt.upper() if alt.isalpha() else alt for alt in alts]  # others may hold a name
    return Site(contig, int(position) - 1, ref.upper(), alts, record.line, record)
