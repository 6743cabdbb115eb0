"""Simulated reads as BAM records, a matrix row each, built with no Python object per read."""

import struct
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from miscall.simulate.genome import Bases, Flags, Genome, Integers
from miscall.simulate.library import Layout
from miscall.simulate.settings import ReadSettings

Bytes = NDArray[np.uint8]

_NAME_DIGITS = 10
_CIGAR_SLOTS = 5  # clip, match, indel, match, clip
_MATCH, _INSERTION, _DELETION, _SOFT_CLIP = 0, 1, 2, 4
_PROPER_PAIR, _REVERSE, _MATE_REVERSE, _FIRST, _SECOND = 0x3, 0x10, 0x20, 0x40, 0x80
_FIXED_FIELDS = np.dtype(
    [
        ("block_size", "<i4"),
        ("contig", "<i4"),
        ("position", "<i4"),
        ("name_length", "u1"),
        ("mapq", "u1"),
        ("bin", "<u2"),
        ("operations", "<u2"),
        ("flag", "<u2"),
        ("length", "<i4"),
        ("mate_contig", "<i4"),
        ("mate_position", "<i4"),
        ("template_length", "<i4"),
    ]
)
_CIGAR_START = _FIXED_FIELDS.itemsize + _NAME_DIGITS + 1


@dataclass(frozen=True)
class Records:
    """Rows of one width, in which unused CIGAR slots are zero, and where each read starts."""

    rows: Bytes
    start: Integers

    def __getitem__(self, index: Flags | Integers) -> Self:
        return type(self)(self.rows[index], self.start[index])

    def __add__(self, other: Self) -> Self:
        return type(self)(np.vstack([self.rows, other.rows]), np.append(self.start, other.start))

    def sorted_bytes(self) -> bytes:
        rows = self.rows[np.argsort(self.start, kind="stable")]
        slots = slice(_CIGAR_START, _CIGAR_START + 4 * _CIGAR_SLOTS)
        used = np.ones(rows.shape, bool)
        used[:, slots] = np.repeat(rows[:, slots].view("<u4") != 0, 4, axis=1)
        return rows[used].tobytes()


def header_bytes(genome: Genome, settings: ReadSettings) -> bytes:
    contigs = genome.contigs()
    lines = ["@HD\tVN:1.6\tSO:coordinate"]
    lines += [f"@SQ\tSN:{name}\tLN:{length}" for name, length in contigs]
    lines += [
        f"@RG\tID:{group}\tSM:{settings.sample}\tLB:{settings.sample}\tPL:ILLUMINA"
        for group in settings.read_group_names
    ]
    text = "\n".join([*lines, "@PG\tID:miscall.simulate\tPN:miscall.simulate\n"]).encode()
    table = b"".join(
        struct.pack(f"<i{len(name) + 1}si", len(name) + 1, name.encode(), length)
        for name, length in contigs
    )
    return b"BAM\1" + struct.pack("<i", len(text)) + text + struct.pack("<i", len(contigs)) + table


def encode_records(
    genome: Genome,
    layout: Layout,
    bases: Bases,
    qualities: Bytes,
    first_number: int,
    settings: ReadSettings,
) -> Records:
    """`bases` and `qualities` are in cycle order. Molecules are named from `first_number` on."""
    number = first_number + layout.molecule
    names = np.zeros((len(number), _NAME_DIGITS + 1), np.uint8)
    names[:, :-1] = number[:, None] // 10 ** np.arange(_NAME_DIGITS)[::-1] % 10 + ord("0")
    tags = np.array([list(f"RGZ{name}\0".encode()) for name in settings.read_group_names], np.uint8)
    cigars = _cigars(layout)
    flip = layout.reverse[:, None]
    variable = [
        names,
        cigars.view(np.uint8),
        _packed(np.where(flip, 3 - bases[:, ::-1], bases)),
        np.where(flip, qualities[:, ::-1], qualities),
        tags[number % len(tags)],
    ]
    fixed = _fixed_fields(genome, layout, settings.paired)
    fixed["operations"] = operations = np.count_nonzero(cigars, axis=1)
    width = _FIXED_FIELDS.itemsize + sum(part.shape[1] for part in variable)
    fixed["block_size"] = width - 4 - 4 * (_CIGAR_SLOTS - operations)
    return Records(np.hstack([fixed[:, None].view(np.uint8), *variable]), layout.span()[0])


def _fixed_fields(genome: Genome, layout: Layout, paired: bool) -> NDArray[np.void]:
    start, end = layout.span()
    contig = genome.contig_of(start)
    start, end = start - genome.bounds[contig], end - genome.bounds[contig]
    fixed = np.zeros(len(start), _FIXED_FIELDS)
    fixed["contig"], fixed["position"], fixed["bin"] = contig, start, _bins(start, end)
    fixed["name_length"], fixed["mapq"], fixed["length"] = _NAME_DIGITS + 1, 60, layout.cycles
    if not paired:
        fixed["flag"] = _REVERSE * layout.reverse
        fixed["mate_contig"] = fixed["mate_position"] = -1
        return fixed
    pairs = len(start) // 2
    mate_start, mate_end = np.roll(start, pairs), np.roll(end, pairs)
    direction = np.where(layout.reverse, _REVERSE, _MATE_REVERSE)
    fixed["flag"] = _PROPER_PAIR | direction | np.repeat([_FIRST, _SECOND], pairs)
    fixed["mate_contig"], fixed["mate_position"] = contig, mate_start
    fixed["template_length"] = np.where(layout.reverse, mate_start - end, mate_end - start)
    return fixed


def _cigars(layout: Layout) -> NDArray[np.uint32]:
    indel = layout.inserted + layout.deleted
    aligned = layout.cycles - layout.head_clip - layout.tail_clip - layout.inserted
    before = np.where(indel > 0, layout.indel_cycle - layout.head_clip, aligned)
    lengths = np.column_stack([layout.head_clip, before, indel, aligned - before, layout.tail_clip])
    cigars = lengths << 4 | np.array([_SOFT_CLIP, _MATCH, 0, _MATCH, _SOFT_CLIP])
    cigars[:, 2] |= np.where(layout.inserted > 0, _INSERTION, _DELETION)
    cigars[lengths == 0] = 0
    return np.ascontiguousarray(np.where(layout.reverse[:, None], cigars[:, ::-1], cigars), "<u4")


def _packed(bases: Bases) -> Bytes:
    codes = np.pad(np.uint8(1) << bases, ((0, 0), (0, bases.shape[1] % 2)))
    return np.asarray(codes[:, ::2] << 4 | codes[:, 1::2], np.uint8)


def _bins(start: Integers, end: Integers) -> Integers:
    """The smallest bin of the BAM index that holds each read."""
    bins = np.zeros_like(start)
    for level, shift in enumerate(range(26, 13, -3), 1):
        fits = start >> shift == (end - 1) >> shift
        bins[fits] = (8**level - 1) // 7 + (start[fits] >> shift)
    return bins
