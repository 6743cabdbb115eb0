"""Read what errorpair-scan writes, for one sample or as a panel, into the other tools."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from miscall.formats.intervals import BedRow, read_bed
from miscall.formats.streams import StrPath, open_input

_NAME = re.compile(r"([ACGTN]{2}[ACGT])>([ACGT])")
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


@dataclass(frozen=True, slots=True)
class ErrorSite:
    """Bases are those of the reference's forward strand, as in a VCF."""

    contig: str
    position: int  # from 0
    reverse: bool  # the direction of the erring reads
    true_base: str
    wrong_base: str
    rate: float  # wrong calls among the calls of the erring direction
    samples: int  # that show the error; 1 unless the file is a panel
    context: str = field(default="", compare=False)  # its base and the two that are read before it
    file: str = field(default="", compare=False)

    @property
    def context_start(self) -> int:
        return self.position if self.reverse else self.position + 1 - len(self.context)


def read_error_sites(path: StrPath) -> Iterator[ErrorSite]:
    with open_input(path) as source:
        yield from map(_error_site, read_bed(source))


def _error_site(bed: BedRow) -> ErrorSite:
    row = bed.row
    rate_text = row.get("rate")
    if rate_text is None:
        raise row.error(
            "found no `rate` column; give errorpair-scan's BED with its header line, and not "
            "in --format bed6"
        )
    if not (site := named_error(bed)):
        raise row.error("expected a single base, with a name such as GGT>G and a strand")
    try:
        rate = float(rate_text.replace(",", "."))
        samples = int((row.get("samples") or "1").removesuffix(".0"))
    except ValueError:
        raise row.error(
            "the rate and the count of samples must be numbers, the second a whole one"
        ) from None
    if not 0 <= rate <= 1:
        raise row.error(f"the rate must be from 0 to 1, not {rate_text}")
    return replace(site, rate=rate, samples=samples)


def named_error(bed: BedRow) -> ErrorSite | None:
    """What a name such as GGT>G and a strand say of a single base."""
    name = _NAME.fullmatch("".join(bed.row.fields[3:4]).upper())
    if not name or bed.end != bed.start + 1 or bed.strand == ".":
        return None
    reverse = bed.strand == "-"
    context, wrong_base = (b.translate(_COMPLEMENT)[::-1] if reverse else b for b in name.groups())
    change = context[0 if reverse else -1], wrong_base
    return ErrorSite(bed.contig, bed.start, reverse, *change, 0, 1, context, bed.row.file)
