"""Molecules, where their reads lie, and the true bases under each cycle."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from miscall.formats.bases import encode
from miscall.simulate.genome import Bases, Flags, Genome, Integers, Variants
from miscall.simulate.indels import Indels
from miscall.simulate.settings import ReadSettings

_LONGEST_READ_INDEL = 3
_SHORTEST_INSERT = 20
# TruSeq's, as read 1 and read 2 see them. A two-colour instrument then reads no signal as G.
_ADAPTERS = (b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCA", b"AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGT")


def expand(first: Integers, last: Integers) -> tuple[Integers, Integers]:
    """Every number of each range, with the index of its range: (index, number)."""
    counts = last - first
    index = np.repeat(np.arange(len(counts)), counts)
    return index, np.arange(len(index)) + (last - np.cumsum(counts))[index]


@dataclass(frozen=True)
class Amplicons:
    """In order, with their primers."""

    start: Integers
    end: Integers


@dataclass(frozen=True)
class Molecules:
    """`carrier` and `indel` say which molecule has which indel, in order of both."""

    start: Integers
    end: Integers
    primer_length: int = 0
    carrier: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    indel: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    foreign: Integers = field(default_factory=lambda: np.zeros(0, np.int64))  # lack the variants

    def copied_part(self) -> tuple[Integers, Integers]:
        """The start and end of what comes from the sample, and not from a primer."""
        return self.start + self.primer_length, self.end - self.primer_length

    def has_indel(self) -> Flags:
        return np.bincount(self.carrier, minlength=len(self.start)) > 0


@dataclass(frozen=True)
class Layout:
    """How each read lies on the genome, in the order of its cycles.

    With pairs, row `i` and row `i + molecules` are the first and second mate. The last four arrays
    have a column for each gap that a read may have; an unused one inserts and deletes nothing.
    """

    cycles: int
    mates: int
    molecule: Integers
    reverse: Flags
    origin: Integers  # the position under the first cycle
    head_clip: Integers
    tail_clip: Integers
    adapter: Integers  # the part of the tail's clip that lies past the molecule
    gap_at: Integers  # reference bases from the origin to the gap
    inserted: Integers
    deleted: Integers
    indel: Integers  # which of the molecule's indels it is, or -1 if it is the read's own

    def reads_of(self, molecules: Integers) -> Integers:
        """Their first mates, and then their second."""
        first_rows = np.arange(self.mates) * (len(self.origin) // self.mates)
        return (first_rows[:, None] + molecules).ravel()

    def copied(self, originals: Integers) -> "Layout":
        """With a molecule for each of these, which may repeat."""
        reads = self.reads_of(originals)
        rows: dict[str, Any] = {
            name: its[reads] for name, its in vars(self).items() if np.ndim(its)
        }
        rows["molecule"] = np.tile(np.arange(len(originals)), self.mates)
        return replace(self, **rows)

    def gap_cycles(self) -> Integers:
        """The first cycle after each deletion, or the first inserted one."""
        growth = self.inserted - self.deleted
        return self.gap_at + np.cumsum(growth, axis=1) - growth

    def span(self) -> tuple[Integers, Integers]:
        """The start and end of each read's aligned part."""
        near = self.head_clip
        far = self.cycles - self.tail_clip + (self.deleted - self.inserted).sum(axis=1)
        return (
            np.where(self.reverse, self.origin + 1 - far, self.origin + near),
            np.where(self.reverse, self.origin + 1 - near, self.origin + far),
        )

    def cycle_at(self, read: Integers, position: Integers) -> tuple[Integers, Flags]:
        """The cycle in which each read passes each position, and whether it has a call there."""
        distance = (position - self.origin[read]) * np.where(self.reverse[read], -1, 1)
        past_gap, deleted = distance[:, None] - self.gap_at[read], self.deleted[read]
        cycle = distance + ((past_gap >= 0) * (self.inserted[read] - deleted)).sum(axis=1)
        called = ((past_gap < 0) | (past_gap >= deleted)).all(axis=1)
        called &= (cycle >= self.head_clip[read]) & (cycle < self.cycles - self.tail_clip[read])
        return cycle, called

    def calls_at(self, positions: Integers) -> tuple[Integers, Integers, Integers]:
        """Every aligned call on the sorted positions, as (read, cycle, index of the position)."""
        read, site = expand(*np.searchsorted(positions, self.span()))
        cycle, called = self.cycle_at(read, positions[site])
        return read[called], cycle[called], site[called]

    def places(self, reads: Integers) -> tuple[Integers, Flags]:
        """The position under each cycle of these reads, and whether that cycle is aligned."""
        cycle = np.arange(self.cycles)
        past_gap = cycle - self.gap_cycles()[reads, :, None]
        inserted, deleted = self.inserted[reads, :, None], self.deleted[reads, :, None]
        distance = cycle + ((past_gap >= 0) * (deleted - inserted)).sum(axis=1)
        aligned = ((past_gap < 0) | (past_gap >= inserted)).all(axis=1)
        aligned &= cycle >= self.head_clip[reads, None]
        aligned &= cycle < self.cycles - self.tail_clip[reads, None]
        step = np.where(self.reverse[reads, None], -1, 1)
        return self.origin[reads, None] + step * distance, aligned


def tile_amplicons(genome: Genome, settings: ReadSettings) -> Amplicons:
    length, starts = settings.amplicon_length, [np.zeros(0, np.int64)]
    for low, high in zip(genome.bounds, genome.bounds[1:], strict=False) if length else ():
        starts.append(np.arange(low, high - length + 1, length - settings.amplicon_overlap))
    return Amplicons(np.concatenate(starts), np.concatenate(starts) + length)


def draw_molecules(
    genome: Genome,
    amplicons: Amplicons,
    window: range,
    settings: ReadSettings,
    rng: np.random.Generator,
) -> Molecules:
    """Molecules that start in the window. Those that would run off their contig are lost."""
    if size := settings.amplicon_length:
        bases_read: float = (1 + settings.paired) * min(settings.read_length, size)
        first, last = np.searchsorted(amplicons.start, (window.start, window.stop))
        starts = amplicons.start[first:last]
        mean = settings.depth * (size - settings.amplicon_overlap) / bases_read
        start = np.repeat(starts, rng.poisson(mean, len(starts)))
        return Molecules(start, start + size, settings.primer_length)
    if settings.paired:
        bases_read = 2 * min(settings.read_length, settings.insert_mean)
        count = rng.poisson(settings.depth * len(window) / bases_read)
        lengths = rng.normal(settings.insert_mean, settings.insert_sd, count).round()
        length = np.maximum(lengths.astype(np.int64), _SHORTEST_INSERT)
    else:
        count = rng.poisson(settings.depth * len(window) / settings.read_length)
        length = np.full(count, settings.read_length + _LONGEST_READ_INDEL)
    start = rng.integers(window.start, window.stop, count)
    fits = start + length <= genome.bounds[genome.contig_of(start) + 1]
    return Molecules(start[fits], (start + length)[fits])


def give_indels(molecules: Molecules, indels: Indels, rng: np.random.Generator) -> Molecules:
    """A molecule can have the indels that lie inside it, but not two that touch."""
    start, end = molecules.copied_part()
    carrier, indel = expand(*np.searchsorted(indels.position, (start + 1, end)))
    indel_end = (indels.position + indels.deleted)[indel]
    has = (indel_end < end[carrier]) & (rng.random(len(indel)) < indels.fraction[indel])
    carrier, indel, indel_end = carrier[has], indel[has], indel_end[has]
    clear = np.diff(carrier, prepend=-1) > 0
    clear |= indels.position[indel] > np.roll(indel_end, 1)
    return replace(molecules, carrier=carrier[clear], indel=indel[clear])


def lay_out(
    molecules: Molecules, plain: Flags, settings: ReadSettings, rng: np.random.Generator
) -> Layout:
    """Read each molecule from a random end, and from the other too if the run is paired.

    Only the reads of `plain` molecules get clips and indels of their own.
    """
    cycles = settings.read_length
    molecule = np.arange(len(molecules.start))
    reverse = rng.random(len(molecule)) < 0.5
    if settings.paired:
        molecule, reverse = np.tile(molecule, 2), np.concatenate([reverse, ~reverse])
    count = len(molecule)
    spare = (molecules.end - molecules.start)[molecule] - cycles

    # Clips stay in the outer fifths and indels in the middle, so the two never meet.
    clip = rng.integers(1, cycles // 5 + 1, count) * plain[molecule]
    clip *= (rng.random(count) < settings.clip_fraction) & (spare >= 0)
    at_head = rng.random(count) < 0.5
    gap = rng.integers(1, _LONGEST_READ_INDEL + 1, count) * plain[molecule]
    gap *= (rng.random(count) < settings.indel_fraction) & (spare >= _LONGEST_READ_INDEL)
    is_insertion = rng.random(count) < 0.5
    adapter = np.maximum(-spare, 0)
    return Layout(
        cycles=cycles,
        mates=1 + settings.paired,
        molecule=molecule,
        reverse=reverse,
        origin=np.where(reverse, molecules.end[molecule] - 1, molecules.start[molecule]),
        head_clip=clip * at_head,
        tail_clip=clip * ~at_head + adapter,
        adapter=adapter,
        gap_at=rng.integers(cycles // 3, 2 * cycles // 3, count)[:, None],
        inserted=(gap * is_insertion)[:, None],
        deleted=(gap * ~is_insertion)[:, None],
        indel=np.full((count, 1), -1),
    )


def with_indels(layout: Layout, molecules: Molecules, indels: Indels) -> Layout:
    """Give each read its molecule's indels, in the order in which it meets them."""
    read, index = layout.reads_of(molecules.carrier), np.tile(molecules.indel, layout.mates)
    first, last = (np.searchsorted(read, read, side) for side in ("left", "right"))
    reverse, own = layout.reverse[read], indels[index]
    column = np.where(reverse, last - 1 - np.arange(len(read)), np.arange(len(read)) - first)
    more = ((0, 0), (0, int(column.max())))
    gap_at, inserted, deleted = (
        np.pad(gaps, more) for gaps in (layout.gap_at, layout.inserted, layout.deleted)
    )
    indel = np.full(gap_at.shape, -1)
    offset = own.position - layout.origin[read]
    gap_at[read, column] = np.where(reverse, 1 - offset - own.deleted, offset)
    inserted[read, column], deleted[read, column] = own.inserted, own.deleted
    indel[read, column] = index

    length = (molecules.end - molecules.start)[layout.molecule]
    length += ((inserted - deleted) * (indel >= 0)).sum(axis=1)
    adapter = np.maximum(layout.cycles - length, 0)
    layout = replace(layout, gap_at=gap_at, inserted=inserted, deleted=deleted)
    room = ((layout.cycles - adapter)[:, None] - layout.gap_cycles()).clip(0)
    return replace(
        layout,
        tail_clip=layout.tail_clip - layout.adapter + adapter,
        adapter=adapter,
        inserted=np.minimum(inserted, room),
        deleted=deleted * (room > 0),
        indel=np.where(room > 0, indel, -1),
    )


def templates(genome: Genome, indels: Indels, layout: Layout, rng: np.random.Generator) -> Bases:
    """The molecule's base under each cycle of each read; random in a read's own clips and gaps."""
    low, high = layout.origin.min() - layout.cycles, layout.origin.max() + layout.cycles
    forward = genome.bases.take(np.arange(low, high), mode="clip")
    strands = np.concatenate([forward, 3 - forward[::-1]])
    start = np.where(layout.reverse, len(strands) - 1 - (layout.origin - low), layout.origin - low)
    bases: Bases = sliding_window_view(strands, layout.cycles)[start]

    gaps = (layout.inserted + layout.deleted).sum(axis=1)
    odd = np.flatnonzero(layout.head_clip + layout.tail_clip + gaps)
    position, aligned = layout.places(odd)
    true = genome.bases.take(position, mode="clip") ^ (3 * layout.reverse[odd, None])
    bases[odd] = np.where(aligned, true, rng.integers(0, 4, aligned.shape, np.uint8))

    read, column = np.nonzero(layout.indel >= 0)
    gap, step = expand(np.zeros_like(read), layout.inserted[read, column])
    read, column = read[gap], column[gap]
    own, reverse = indels[layout.indel[read, column]], layout.reverse[read]
    source = own.source + np.where(reverse, own.inserted - 1 - step, step)
    bases[read, layout.gap_cycles()[read, column] + step] = genome.bases[source] ^ (3 * reverse)
    return bases


def add_adapters(bases: Bases, layout: Layout) -> None:
    adapters = np.array([encode(text + b"G" * layout.cycles) for text in _ADAPTERS])
    read, step = expand(np.zeros_like(layout.adapter), layout.adapter)
    mate = read // (len(bases) // layout.mates)
    bases[read, layout.cycles - layout.adapter[read] + step] = adapters[mate, step]


def add_variants(
    bases: Bases, layout: Layout, molecules: Molecules, variants: Variants, rng: np.random.Generator
) -> None:
    """Draw an allele once for each molecule and variant, so that mates agree."""
    read, cycle, site = layout.calls_at(variants.position)
    molecule, position = layout.molecule[read], variants.position[site]
    meetings, meeting = np.unique(molecule * len(variants.position) + site, return_inverse=True)
    carries = rng.random(len(meetings))[meeting] < variants.fraction[site]
    start, end = molecules.copied_part()
    carries &= (start[molecule] <= position) & (position < end[molecule])
    carries &= ~np.isin(molecule, molecules.foreign)
    alt = np.where(layout.reverse[read], 3 - variants.alt[site], variants.alt[site])
    bases[read[carries], cycle[carries]] = alt[carries]
