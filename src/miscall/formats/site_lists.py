"""Sites from a BED file or a table of positions, such as iVar's, VarScan's or SysCall's.

How positions count follows from the layout, never from the reads: a start and an end are BED and
count from 0, and a lone position counts from 1, as for samtools and bcftools. Where a start and an
end come with alleles, as from ANNOVAR or in a MAF, the length of REF shows how they count.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from miscall.formats.caller_tables import (
    FAILED_FILTER,
    FROM_REFERENCE,
    NO_BASES,
    NOT_WRITTEN,
    has_failed,
    stated_alleles,
)
from miscall.formats.error_sites import named_error
from miscall.formats.intervals import bed_row
from miscall.formats.streams import Source
from miscall.formats.tables import LOCUS, MAX_POSITION, Row, read_rows
from miscall.formats.vcf import ALT, MISSING, REF, VcfRecord

MAX_INTERVAL = 1_000_000
EXPECTED = "sites as VCF, BCF, BED or a table of positions"

_CURE = "say --sites-format positions if they count from 1, or positions0 if from 0"
_END = re.compile(r"[\d,]+(\.00?)?|[1-9][\d.,]*[eE]\+?(?!0+$)\d+")  # no fraction or p-value
_POSITION_NAME = re.compile(r"pos|position|start[\W_]?pos(ition)?")  # the last as in a MAF


@dataclass(slots=True)
class Site:
    contig: str
    position: int  # from 0
    ref: str  # in upper case; empty if the list doesn't say
    alts: list[str]  # likewise
    line: int = 0
    record: VcfRecord | None = None

    def fill(self, bases: str) -> None:
        """Put the reference's bases where the list left them open. An ALT ends as REF does."""

        def filled(allele: str) -> str:
            under = bases[0] + bases.rjust(len(allele))[-len(allele) :][1:]
            pairs = zip(allele, under, strict=True)
            return "".join(base if own == FROM_REFERENCE else own for own, base in pairs)

        self.ref, *self.alts = map(filled, (self.ref, *self.alts))
        if self.record:
            self.record.fields[REF] = self.ref
            self.record.fields[ALT] = ",".join(self.alts) or MISSING


def read_site_list(source: Source, layout: str | None = None) -> tuple[str, Iterator[Site]]:
    """The layout, which the first row decides unless it is given, and the sites."""
    rows = map(_split_locus, read_rows(source, EXPECTED))
    first = next(rows, None)
    if first is None:
        return layout or "bed", iter(())
    is_stated, layout = bool(layout), layout or _layout_of(first)

    def sites() -> Iterator[Site]:
        for row in chain([first], rows):
            if layout == "bed":
                yield from _range(row)[0]
            elif not is_stated and _layout_of(row) == "bed":
                raise row.error(f"this row has an end, as in BED, but the first has none; {_CURE}")
            else:
                yield site_at_position(row, first_base=int(layout == "positions"))

    return "ranges" if layout == "bed" and _range(first)[1] else layout, sites()


def site_at_position(row: Row, first_base: int = 1) -> Site:
    return _site(row, row.whole_number(1, "position") - first_base, *stated_alleles(row, 2))


def _split_locus(row: Row) -> Row:
    """Make columns of "chr1:100:A:G", unless a position follows: then it is a contig's name."""
    if not (locus := LOCUS.fullmatch(row.fields[0])):
        return row
    if row.header:
        has_position = re.match("pos|start", "".join(row.header[1:2])) is not None
    else:  # a lone 0 or 1 is a posterior, as in the lists that SysCall writes
        rest = row.fields[1:]
        has_position = bool(rest) and rest[0].isdigit() and rest not in (["0"], ["1"])
    if has_position and not locus["ref"]:
        return row
    parts = {name: part for name, part in locus.groupdict().items() if part}
    header = [*parts, *row.header[1:]]
    return replace(row, fields=[*parts.values(), *row.fields[1:]], header=header)


def _layout_of(row: Row) -> str:
    second, third = [*row.header[1:3], "", ""][:2]
    if not row.header:
        return "bed" if any(map(_END.fullmatch, row.fields[2:3])) else "positions"
    if not second.startswith("pos") and re.search("end|stop", third):
        return "bed"
    if not _POSITION_NAME.fullmatch(second) or not (second[0] == "p" or stated_alleles(row, 2)[0]):
        raise row.error(
            f"the second column, {second!r}, must hold positions, and its name doesn't say "
            f"how they count; {_CURE}"
        )
    return "positions"


def _range(row: Row) -> tuple[Iterable[Site], bool]:
    """The sites of a row with a start and an end, and whether these count from 1."""
    if row.header[1:2] == ["pos"]:  # by --sites-format
        row = replace(row, header=["chrom", "start", *row.header[2:]])
    start, end = row.whole_number(1, "start"), row.whole_number(2, "end")
    if end == start + 1 and (error := named_error(bed_row(row))):
        return [Site(error.contig, start, error.true_base, [error.wrong_base], row.line)], False
    ref, alts = stated_alleles(row, 3)
    if end - start > MAX_INTERVAL:
        raise row.error(
            f"every base of an interval is a site, and this one is over {MAX_INTERVAL:,} bases; "
            "leave out --sites to find the candidates"
        )
    if alts is None:
        bed = bed_row(row)
        if ref and start == end:  # as from ANNOVAR, since an insertion has no reference allele
            return [_site(row, start - 1, ref, None)], True
        return (Site(bed.contig, at, "", [], row.line) for at in range(bed.start, bed.end)), False
    if ref == NO_BASES and abs(end - start) <= 1:  # a MAF names both neighbours, VEP backwards
        return [_site(row, min(start, end) - 1, ref, alts)], True
    if ref == NOT_WRITTEN:
        ref = FROM_REFERENCE * max(end - start + 1, 1)
    first_base = len(ref) - (end - start)
    if first_base not in (0, 1):
        raise row.error(f"the start and end don't span the reference allele, {ref[:20]}")
    return [_site(row, start - first_base, ref, alts)], bool(first_base)


def _site(row: Row, position: int, ref: str, alts: list[str] | None) -> Site:
    """As in a MAF, an insertion with "-" is at the base before it, and a deletion at its first."""
    if position < 0:
        raise row.error("a lone position counts from 1; for 0, say --sites-format positions0")
    if position >= MAX_POSITION:
        raise row.error(f"the position is past the limit of {MAX_POSITION:,}")
    ref = ref.replace(NOT_WRITTEN, FROM_REFERENCE)
    if alts is not None and NO_BASES in (ref, *alts):
        if (position := position - (ref != NO_BASES)) < 0:
            raise row.error("write a deletion of a contig's first base as in a VCF, without a -")
        ref, *alts = (FROM_REFERENCE + allele.strip(NO_BASES) for allele in (ref, *alts))
    site = Site(row.fields[0], position, ref, alts or [], row.line)
    # Only a record can say that the caller failed the row, or that the row has no variant.
    if alts is not None and ((failed := has_failed(row)) or not alts):
        alt, status = ",".join(alts) or MISSING, FAILED_FILTER if failed else MISSING
        fields = [site.contig, str(position + 1), MISSING, ref, alt, MISSING, status, MISSING]
        site.record = VcfRecord(fields, row.line)
    return site
