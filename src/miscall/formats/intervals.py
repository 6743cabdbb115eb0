"""Stretches of a genome, from BED or from the records of a VCF or BCF."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.formats.streams import Source, StrPath, open_input
from miscall.formats.tables import MAX_POSITION, Row, read_rows


@dataclass(frozen=True, slots=True)
class BedRow:
    contig: str
    start: int  # from 0
    end: int
    row: Row

    @property
    def strand(self) -> str:
        """One of + - and . ; column 6 is checked only by those who ask."""
        row = self.row
        strand = row.get("strand") or (row.fields[5] if len(row.fields) > 5 else ".")
        strand = strand.replace("−", "-").replace("*", ".").lstrip("'") or "."
        if strand in ("+", "-", "."):
            return strand
        if row.header and "strand" not in row.header:
            return "."
        raise row.error(f"the strand (column 6) must be +, - or ., not {strand[:40]!r}")


def read_bed(source: Source) -> Iterator[BedRow]:
    if source.kind == "VCF":
        raise source.wrong_kind("a BED file")
    return map(bed_row, read_rows(source, "a BED file"))


def bed_row(row: Row) -> BedRow:
    if len(row.fields) < 3 or row.header[1:2] in (["pos"], ["position"]):
        raise row.error(
            "BED needs a contig, a start counted from 0 and an end; "
            "a lone position could count from 0 or from 1"
        )
    start, end = row.whole_number(1, "start"), row.whole_number(2, "end")
    if end < start:
        raise row.error(f"the end ({end}) lies before the start ({start})")
    if end > MAX_POSITION:
        raise row.error(f"the end ({end:,}) is past the limit of {MAX_POSITION:,}")
    if end == start:  # an insertion stands for the base before it, as in a VCF
        start, end = max(start - 1, 0), max(end, 1)
    return BedRow(row.fields[0], start, end, row)


def read_spans(paths: Iterable[StrPath]) -> Iterator[tuple[str, int, int]]:
    """The contig, start (from 0) and end of each row or record, as the files list them."""
    for path in paths:
        with open_input(path) as source:
            yield from _spans(source)


def read_intervals(paths: Iterable[StrPath]) -> dict[str, NDArray[np.int64]]:
    """For each contig, sorted disjoint rows of start (from 0) and end, over all the files."""
    bounds: dict[str, array[int]] = defaultdict(lambda: array("q"))
    for contig, start, end in read_spans(paths):
        bounds[contig].extend((start, end))
    return {
        contig: merge_intervals(np.frombuffer(values, dtype=np.int64).reshape(-1, 2))
        for contig, values in bounds.items()
    }


def merge_intervals(intervals: NDArray[np.int64], gap: int = 0) -> NDArray[np.int64]:
    """Sort rows of start and end, and join those that lie at most `gap` apart."""
    if len(intervals) < 2:
        return intervals
    starts, ends = np.sort(intervals[:, 0]), np.sort(intervals[:, 1])
    apart = starts[1:] - ends[:-1] > gap
    return np.column_stack((starts[np.r_[True, apart]], ends[np.r_[apart, True]]))


def covers(intervals: NDArray[np.int64], points: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Which points lie in one of the sorted, disjoint intervals."""
    return (np.searchsorted(intervals.ravel(), points, side="right") & 1).astype(bool)


def _spans(source: Source) -> Iterator[tuple[str, int, int]]:
    if source.kind in ("VCF", "BCF"):
        from miscall.formats import vcf

        for record in vcf.read_vcf(source, with_meta=False)[1]:
            start = max(int(record.fields[vcf.POS]) - 1, 0)
            yield record.fields[vcf.CHROM], start, start + len(record.fields[vcf.REF])
    else:
        rows = map(bed_row, read_rows(source, "BED, VCF or BCF"))
        yield from ((bed.contig, bed.start, bed.end) for bed in rows)
