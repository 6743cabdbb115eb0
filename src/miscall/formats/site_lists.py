"""Sites from a BED file or a table of positions, such as iVar's, VarScan's or SysCall's.

How positions count follows from the layout, never from the reads: a start and an end are BED and
count from 0, and a lone position counts from 1, as for samtools and bcftools. Where a start and an
end come with alleles, as from ANNOVAR or in a MAF, the length of REF shows how they count.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from miscall.formats.caller_tables import FAILED_FILTER, has_failed, stated_alleles
from miscall.formats.intervals import bed_row
from miscall.formats.streams import Source
from miscall.formats.tables import MAX_POSITION, Row, read_rows
from miscall.formats.vcf import MISSING, VcfRecord

MAX_INTERVAL = 1_000_000
EXPECTED = "sites as VCF, BCF, BED or a table of positions"

_CURE = "say --sites-format positions if they count from 1, or positions0 if from 0"
_LOCUS = re.compile(r"(\S+):(\d[\d,]*)")
_POSITION_NAMES = ("pos", "position")
BASE_BEFORE = "?"  # leads the alleles of an indel whose row lacks it, until the reference tells


@dataclass(slots=True)
class Site:
    contig: str
    position: int  # from 0
    ref: str  # in upper case; empty if the list doesn't say
    alts: list[str]  # likewise
    line: int = 0
    record: VcfRecord | None = None


def read_site_list(source: Source, layout: str | None = None) -> tuple[str, Iterator[Site]]:
    """The layout, which the first row decides unless it is given, and the sites."""
    rows = map(_split_locus, read_rows(source, EXPECTED))
    first = next(rows, None)
    if first is None:
        return layout or "bed", iter(())
    is_stated, layout = bool(layout), layout or _layout_of(first)

    def sites() -> Iterator[Site]:
        for part in ([first], rows):
            for row in part:
                if not is_stated and layout == "positions" and _layout_of(row) == "bed":
                    raise row.error(
                        f"this row has an end, as in BED, but the first has none; {_CURE}"
                    )
                if layout == "bed":
                    yield from [site] if (site := _allele_range(row)) else _interval(row)
                else:
                    yield _position(row, first_base=int(layout == "positions"))

    site = _allele_range(first) if layout == "bed" else None
    counts_from_1 = (
        site and site.ref[0] != BASE_BEFORE and site.position < first.whole_number(1, "start")
    )
    return "ranges" if counts_from_1 else layout, sites()


def _split_locus(row: Row) -> Row:
    """Make two columns of "chr1:100", unless a position follows: then it is a contig's name."""
    locus = _LOCUS.fullmatch(row.fields[0])
    if row.header:
        has_position = row.header[1:2] and row.header[1] in (*_POSITION_NAMES, "start")
    else:  # a lone 0 or 1 is a posterior, as in the lists that SysCall writes
        rest = row.fields[1:]
        has_position = bool(rest) and rest[0].isdigit() and rest not in (["0"], ["1"])
    if not locus or has_position:
        return row
    header = ["chrom", "pos", *row.header[1:]]
    return replace(row, fields=[*locus.groups(), *row.fields[1:]], header=header)


def _layout_of(row: Row) -> str:
    second, third = [*row.header[1:3], "", ""][:2]
    if second in _POSITION_NAMES:
        return "positions"
    if row.header:
        if not re.search("end|stop", third):
            raise row.error(
                f"the second column, {second!r}, must hold positions, and its name doesn't say "
                f"how they count; {_CURE}"
            )
        return "bed"
    has_end = len(row.fields) > 2 and re.fullmatch(r"[\d,]+(\.0)?", row.fields[2])
    return "bed" if has_end else "positions"


def _interval(row: Row) -> Iterator[Site]:
    bed = bed_row(replace(row, header=[]) if row.header[1:2] == ["pos"] else row)
    if bed.end - bed.start > MAX_INTERVAL:
        raise row.error(
            f"every base of an interval is a site, and this one is over {MAX_INTERVAL:,} bases; "
            "leave out --sites to find the candidates"
        )
    return (Site(bed.contig, position, "", [], row.line) for position in range(bed.start, bed.end))


def _allele_range(row: Row) -> Site | None:
    """None if the row states no alleles. A "-" is the missing side of an indel."""
    if len(row.fields) < 5:
        return None
    fields, header = ([*cells[:2], *cells[3:]] for cells in (row.fields, row.header))
    without_end = replace(row, fields=fields, header=header)
    ref, alts = stated_alleles(without_end)
    if not ref or not alts:
        return None
    start, end = row.whole_number(1, "start"), row.whole_number(2, "end")
    first_base = 1 if ref == "-" else end - start + 1 == len(ref)
    if not first_base and end - start != len(ref):
        raise row.error(f"the start and end don't span the reference allele, {ref[:20]}")
    if "-" in (ref, *alts):
        start -= ref != "-"
        ref, *alts = (BASE_BEFORE + allele.strip("-") for allele in (ref, *alts))
    return _site(without_end, start - first_base, ref, alts)


def _position(row: Row, first_base: int) -> Site:
    return _site(row, row.whole_number(1, "position") - first_base, *stated_alleles(row))


def _site(row: Row, position: int, ref: str, alts: list[str] | None) -> Site:
    if position < 0:
        raise row.error("a lone position counts from 1; for 0, say --sites-format positions0")
    if position >= MAX_POSITION:
        raise row.error(f"the position is past the limit of {MAX_POSITION:,}")
    site = Site(row.fields[0], position, ref, alts or [], row.line)
    # A record keeps the caller's verdict, and keeps a row without a variant from being given one.
    if ref and alts is not None and ((failed := has_failed(row)) or not alts):
        alt, status = ",".join(alts) or MISSING, FAILED_FILTER if failed else MISSING
        fields = [site.contig, str(position + 1), MISSING, ref, alt, MISSING, status, MISSING]
        site.record = VcfRecord(fields, row.line)
    return site
