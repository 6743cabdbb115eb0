"""Simulated reads as BAM or FASTQ records, a matrix row each, with no Python object per read."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from miscall.alignments import Header
from miscall.formats import bam_codec as codec
from miscall.formats.bases import BASES
from miscall.simulate.flow_cell import Clusters
from miscall.simulate.genome import Bases, Flags, Genome, Integers
from miscall.simulate.library import Layout
from miscall.simulate.settings import ReadSettings

Bytes = NDArray[np.uint8]

_MAPQ = 60


@dataclass(frozen=True)
class Records:
    """Encoded reads, and where each starts in the genome."""

    rows: codec.Rows
    start: Integers

    def __getitem__(self, index: Flags | Integers) -> Self:
        return type(self)(self.rows[index], self.start[index])

    def __add__(self, other: Self) -> Self:
        return type(self)(self.rows + other.rows, np.append(self.start, other.start))

    def sorted_bytes(self) -> bytes:
        return self.rows[np.argsort(self.start, kind="stable")].to_bytes()


def header_bytes(genome: Genome, settings: ReadSettings) -> bytes:
    contigs = genome.contigs()
    lines = ["@HD\tVN:1.6\tSO:coordinate"]
    lines += [f"@SQ\tSN:{name}\tLN:{length}" for name, length in contigs]
    lines += [
        f"@RG\tID:{group}\tSM:{settings.sample_name}\tLB:{settings.library_name}\tPL:ILLUMINA"
        for group in settings.read_group_names
    ]
    text = "\n".join([*lines, "@PG\tID:miscall.simulate\tPN:miscall.simulate\n"])
    return Header(text, [name for name, _ in contigs], [size for _, size in contigs]).to_bytes()


def encode_records(
    genome: Genome,
    layout: Layout,
    bases: Bases,
    qualities: Bytes,
    clusters: Clusters,
    settings: ReadSettings,
) -> Records:
    """`bases` and `qualities` are in cycle order."""
    number = clusters.number[layout.molecule]
    tags = codec.Rows.of_strings([f"RGZ{name}\0".encode() for name in settings.read_group_names])
    tags = tags[number % len(settings.read_group_names)]
    if settings.umi in ("RX", "MI"):
        name = np.tile(np.frombuffer(f"{settings.umi}Z".encode(), np.uint8), (len(number), 1))
        value = np.pad(clusters.umi[layout.molecule], ((0, 0), (0, 1)))
        tags = codec.Rows.side_by_side([tags, codec.Rows.of(np.hstack([name, value]))])
    flip = layout.reverse[:, None]
    rows = codec.encode(
        codec.Rows.of(clusters.names(settings)[layout.molecule]),
        np.uint8(1) << np.where(flip, 3 - bases[:, ::-1], bases),
        np.where(flip, qualities[:, ::-1], qualities),
        tags,
        cigars=_cigars(layout),
        mapq=_MAPQ,
        **_places_and_flags(genome, layout, settings.paired),
    )
    return Records(rows, layout.span()[0])


def _places_and_flags(genome: Genome, layout: Layout, paired: bool) -> dict[str, Any]:
    start, end = layout.span()
    contig = genome.contig_of(start)
    start, end = start - genome.bounds[contig], end - genome.bounds[contig]
    if not paired:
        return {"place": (contig, start), "flag": codec.REVERSE * layout.reverse}
    pairs = len(start) // 2
    mate_start, mate_end = np.roll(start, pairs), np.roll(end, pairs)
    direction = np.where(layout.reverse, codec.REVERSE, codec.MATE_REVERSE)
    mate = np.repeat([codec.FIRST, codec.SECOND], pairs)
    return {
        "place": (contig, start),
        "flag": codec.PAIRED | codec.PROPER | direction | mate,
        "mate_place": (contig, mate_start),
        "template_length": np.where(layout.reverse, mate_start - end, mate_end - start),
    }


def _cigars(layout: Layout) -> Integers:
    """A clip, a match and a gap for each column of gaps, a match and a clip."""
    gap, start = layout.inserted + layout.deleted, layout.gap_cycles()
    ends = np.column_stack([layout.head_clip, (start + layout.inserted) * (gap > 0)])
    ends = np.maximum.accumulate(ends, axis=1)
    cigars = np.zeros((len(gap), 2 * gap.shape[1] + 3), np.int64)
    cigars[:, 0] = layout.head_clip << 4 | codec.SOFT_CLIP
    cigars[:, 1:-2:2] = (start - ends[:, :-1]) * (gap > 0) << 4 | codec.MATCH
    cigars[:, 2:-2:2] = gap << 4 | np.where(layout.inserted > 0, codec.INSERTION, codec.DELETION)
    cigars[:, -2] = (layout.cycles - layout.tail_clip - ends[:, -1]) << 4 | codec.MATCH
    cigars[:, -1] = layout.tail_clip << 4 | codec.SOFT_CLIP
    return np.asarray(np.where(layout.reverse[:, None], cigars[:, ::-1], cigars))


def fastq_bytes(names: Bytes, bases: Bases, qualities: Bytes) -> bytes:
    at, newline, plus = (
        np.tile(np.frombuffer(text, np.uint8), (len(names), 1)) for text in (b"@", b"\n", b"\n+\n")
    )
    letters = np.frombuffer(BASES.encode(), np.uint8)[bases]
    return np.hstack([at, names, newline, letters, plus, qualities + 33, newline]).tobytes()
