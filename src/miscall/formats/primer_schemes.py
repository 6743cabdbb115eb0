"""Amplicon primers as BED, in the layouts of ARTIC and iVar."""

import re
from dataclasses import dataclass

from miscall.errors import DataError
from miscall.formats.intervals import BedRow, read_bed
from miscall.formats.streams import Source

LONGEST_PRIMER = 100  # real ones have under 50 bases, and amplicons seldom have so few
# As in nCoV-2019_7_LEFT_alt0, SARS-CoV-2_400_7_RIGHT_1 and ZIKV_7_F.
_SIDES = [
    re.compile(rf"(.*)[_.-]({words})(?![a-z]).*", re.IGNORECASE)
    for words in ("LEFT|RIGHT", "FORWARD|REVERSE|FWD|REV|F|R")
]


@dataclass(frozen=True, slots=True)
class Primer:
    contig: str
    start: int  # from 0
    end: int
    reverse: bool
    amplicon: str  # what the names of an amplicon's primers share; "" if the name doesn't tell
    sequence: str  # from 5' to 3'; "" if the file has none
    line: int


def read_primers(source: Source) -> list[Primer]:
    primers = list(map(_primer, read_bed(source)))
    if not primers:
        raise DataError(f"{source.name} lists no primers")
    return primers


def _primer(bed: BedRow) -> Primer:
    row = bed.row
    if not 1 < bed.end - bed.start <= LONGEST_PRIMER:
        raise row.error(
            f"a primer has 2 to {LONGEST_PRIMER} bases, not {bed.end - bed.start:,}; "
            "give the BED of the primers, not of the amplicons"
        )
    name = row.get("name") or "".join(row.fields[3:4])
    named = next(filter(None, (pattern.fullmatch(name) for pattern in _SIDES)), None)
    later = row.fields[4:]
    sequences = [field for field in later if re.fullmatch(r"(?i)[ACGTURYSWKMBDHVN]{10,}", field)]
    # Schemes differ in whether a pool or a sequence comes before the strand.
    signs = {field.lstrip("'").replace("−", "-") for field in later} & {"+", "-"}
    if len(signs) != 1 and not named:
        raise row.error(
            "a primer needs its strand: + or - in column 6, or a name with _LEFT or _RIGHT"
        )
    reverse = named[2][0] in "Rr" if named and len(signs) != 1 else "-" in signs
    if named and named[2].upper() == ("LEFT" if reverse else "RIGHT"):
        raise row.error(f"the name {name[:60]!r} contradicts the strand, {'+-'[reverse]}")
    amplicon, sequence = named[1].lower() if named else "", "".join(sequences[:1]).upper()
    return Primer(bed.contig, bed.start, bed.end, reverse, amplicon, sequence, row.line)
