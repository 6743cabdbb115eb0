"""Read what errorpair-scan writes, for one sample or as a panel, into the other tools."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from miscall.formats.intervals import BedRow, read_bed
from miscall.formats.streams import StrPath, open_input

_NAME = re.compile(r"([ACGTN]{2}[ACGT])>([ACGT]|[-+][1-9][0-9]{0,2})")
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


@dataclass(frozen=True, slots=True)
class ErrorSite:
    """Or a panel's recurring allele. Bases are those of the forward strand, as in a VCF."""

    contig: str
    position: int  # from 0
    reverse: bool  # the direction of the erring reads
    true_base: str
    wrong_base: str  # "" for an indel
    rate: float  # wrong calls among the calls of the erring direction; an allele's usual fraction
    samples: int  # that show the error; 1 unless the file is a panel
    context: str = field(default="", compare=False)  # its base and the two that are read before it
    file: str = field(default="", compare=False)
    length: int = 0  # these three are of a recurring allele: the bases that it gains or loses,
    tested: int = 0  # the samples that could have shown it,
    spread: float = 0  # and how their fractions differ, in log odds

    @property
    def context_start(self) -> int:
        return self.position if self.reverse else self.position + 1 - len(self.context)


def read_error_sites(path: StrPath) -> Iterator[ErrorSite]:
    """The instrument's, without a panel's recurring alleles."""
    return (site for site in read_panel_rows(path) if not site.spread)


def read_panel_rows(path: StrPath) -> Iterator[ErrorSite]:
    with open_input(path) as source:
        yield from map(_error_site, read_bed(source))


def is_recurring_allele(bed: BedRow) -> bool:
    return "spread" in bed.row.header and bed.strand == "."


def _error_site(bed: BedRow) -> ErrorSite:
    row = bed.row
    if row.get("rate") is None:
        raise row.error(
            "found no `rate` column; give errorpair-scan's BED with its header line, and not "
            "in --format bed6"
        )
    if not (site := _named(bed)):
        raise row.error("expected a single base, with a name such as GGT>G and a strand")

    def number(column: str, least: float, most: float, default: str = "") -> float:
        text = row.get(column) or default
        try:
            if least <= (value := float(text.replace(",", "."))) <= most:
                return value
        except ValueError:
            pass
        raise row.error(f"the {column} must be a number from {least} to {most:,}, not {text!r}")

    site = replace(site, rate=number("rate", 0, 1), samples=int(number("samples", 0, 10**9, "1")))
    if not is_recurring_allele(bed):
        return site
    tested = int(number("samples_tested", site.samples, 10**9))
    return replace(site, tested=tested, spread=number("spread", 0.01, 100))


def named_error(bed: BedRow) -> ErrorSite | None:
    """What a name such as GGT>G and a strand say of a single base."""
    return site if (site := _named(bed)) and site.wrong_base else None


def _named(bed: BedRow) -> ErrorSite | None:
    if not (name := _NAME.fullmatch("".join(bed.row.fields[3:4]).upper())):
        return None
    context, base, length = name[1], name[2], 0
    if not base.isalpha():
        base, length = "", int(base)
    if not is_recurring_allele(bed) and (length or bed.end != bed.start + 1 or bed.strand == "."):
        return None
    if reverse := bed.strand == "-":
        context, base = (bases.translate(_COMPLEMENT)[::-1] for bases in (context, base))
    change = context[0 if reverse else -1], base
    return ErrorSite(bed.contig, bed.start, reverse, *change, 0, 1, context, bed.row.file, length)
