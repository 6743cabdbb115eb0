"""The sequence around each site, in the direction of its strand."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, filterfalse

from Bio.Data.IUPACData import ambiguous_dna_letters
from Bio.Seq import Seq

from miscall.errors import DataError
from miscall.formats.error_sites import is_recurring_allele
from miscall.formats.intervals import BedRow, read_bed
from miscall.formats.reference import Reference
from miscall.formats.streams import Source
from miscall.logo import MAX_WIDTH

_SCAN_NAME = re.compile(r"([ACGT]{3})>[ACGT]")
_NOT_A_BASE = re.compile(f"[^{ambiguous_dna_letters}U.-]")
_LONGEST_LINE = 1 << 16  # read at once, so that a chromosome on one line is never loaded


@dataclass
class BedRowCounts:
    """How the rows of a BED were taken."""

    reverse: int = 0
    unstranded: int = 0
    wide: int = 0
    named: int = 0  # by their context, as errorpair-scan does
    misnamed: int = 0


def bed_windows(
    source: Source, reference: Reference, offsets: range, bed_rows: BedRowCounts
) -> Iterator[bytes]:
    """A row wider than one base stands for its middle. Past a contig's end the letters are N."""
    for bed in filterfalse(is_recurring_allele, read_bed(source)):
        _check_place(bed, reference)
        middle = (bed.end - bed.start) // 2
        if bed.strand == "-":
            site = bed.end - 1 - middle
            letters = reference.fetch(bed.contig, site - offsets[-1], site - offsets[0] + 1)
            window = bytes(Seq(letters).reverse_complement())
        else:
            site = bed.start + middle
            window = reference.fetch(bed.contig, site + offsets.start, site + offsets.stop)
        bed_rows.reverse += bed.strand == "-"
        bed_rows.unstranded += bed.strand == "."
        bed_rows.wide += middle > 0
        if bed.strand != "." and (name := _SCAN_NAME.fullmatch("".join(bed.row.fields[3:4]))):
            bed_rows.named += 1
            bed_rows.misnamed += not name[1].encode().endswith(window[: 1 - offsets.start][-3:])
        yield window
    if 2 * bed_rows.misnamed > bed_rows.named:
        raise DataError(
            f"{bed_rows.misnamed:,} of {bed_rows.named:,} sites in {source.name} are named after "
            f"bases that {reference.name} doesn't have there; use the reference that the reads "
            "were aligned to, and starts that count from 0"
        )


def _check_place(bed: BedRow, reference: Reference) -> None:
    reference.require(bed.contig, bed.row.file)
    if bed.end > (length := reference.length(bed.contig)):
        raise bed.row.error(
            f"the end ({bed.end:,}) is past the {length:,} bases of {bed.contig!r} in "
            f"{reference.name}; use the reference that the sites were found on"
        )


def fasta_windows(
    source: Source, flank: int | None, site_position: int | None
) -> tuple[range, Iterator[bytes]]:
    """The offsets, and the windows cut to `flank`. `site_position` counts from 1."""
    windows = _equal_sequences(source)
    first = next(windows)
    site = len(first) // 2 if site_position is None else site_position - 1
    if site >= len(first):
        raise DataError(f"the windows in {source.name} have no base {site_position}")
    reach = MAX_WIDTH if flank is None else flank
    start, stop = max(site - reach, 0), min(site + reach + 1, len(first))
    return range(start - site, stop - site), (w[start:stop] for w in chain([first], windows))


def _equal_sequences(source: Source) -> Iterator[bytes]:
    width = None
    for number, sequence in enumerate(_sequences(source), 1):
        where = f"{source.name}, sequence {number}"
        if not sequence:
            raise DataError(f"{where} has no bases")
        if stray := _NOT_A_BASE.search(sequence):
            raise DataError(f"{where} holds {stray[0]!r}, which is not a DNA base")
        width = width or len(sequence)
        if len(sequence) != width:
            raise DataError(
                f"{where} has {len(sequence)} bases but the first has {width}; "
                "pad short windows with N, or give the sites as BED"
            )
        yield sequence.encode()


def _sequences(source: Source) -> Iterator[str]:
    """A FASTA library would load a whole chromosome before we could refuse it."""
    sequence = None
    with source.text() as text:
        while line := text.readline(_LONGEST_LINE):
            if line.lstrip().startswith(">"):
                if sequence is not None:
                    yield sequence
                sequence = ""
            elif sequence is not None:
                sequence += "".join(line.split()).upper()
                if len(sequence) > MAX_WIDTH:
                    raise DataError(
                        f"{source.name} has a sequence of over {MAX_WIDTH} bases, the limit for "
                        "a window; a reference goes after -r"
                    )
    yield sequence or ""
