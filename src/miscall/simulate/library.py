"""Molecules, where their reads lie, and the true bases under each cycle."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from miscall.simulate.genome import Bases, Flags, Genome, Integers, Variants
from miscall.simulate.settings import ReadSettings

_LONGEST_INDEL = 3
_SHORTEST_INSERT = 20


@dataclass(frozen=True)
class Molecules:
    start: Integers
    end: Integers


@dataclass(frozen=True)
class Layout:
    """How each read lies on the genome, in the order of its cycles.

    With pairs, row `i` and row `i + molecules` are the first and second mate.
    """

    cycles: int
    molecule: Integers
    reverse: Flags
    origin: Integers  # the position under the first cycle
    head_clip: Integers
    tail_clip: Integers
    indel_cycle: Integers  # the first cycle after a deletion, or the first inserted one
    inserted: Integers
    deleted: Integers

    def span(self) -> tuple[Integers, Integers]:
        """The start and end of each read's aligned part."""
        near = self.head_clip
        far = self.cycles - self.tail_clip + self.deleted - self.inserted
        return (
            np.where(self.reverse, self.origin + 1 - far, self.origin + near),
            np.where(self.reverse, self.origin + 1 - near, self.origin + far),
        )

    def calls_at(self, positions: Integers) -> tuple[Integers, Integers, Integers]:
        """Every aligned call on the sorted positions, as (read, cycle, index of the position)."""
        first, last = np.searchsorted(positions, self.span())
        counts = last - first
        read = np.repeat(np.arange(len(counts)), counts)
        site = np.arange(len(read)) + (last - np.cumsum(counts))[read]
        distance = np.abs(positions[site] - self.origin[read])
        past_indel = distance - self.indel_cycle[read]
        cycle = distance + (past_indel >= 0) * (self.inserted - self.deleted)[read]
        called = (past_indel < 0) | (past_indel >= self.deleted[read])
        return read[called], cycle[called], site[called]


def draw_molecules(
    genome: Genome, window: range, settings: ReadSettings, rng: np.random.Generator
) -> Molecules:
    """Molecules that start in the window. Those that would run off their contig are lost."""
    if settings.paired:
        bases_read = 2 * min(settings.read_length, settings.insert_mean)
        count = rng.poisson(settings.depth * len(window) / bases_read)
        lengths = rng.normal(settings.insert_mean, settings.insert_sd, count).round()
        length = np.maximum(lengths.astype(np.int64), _SHORTEST_INSERT)
    else:
        count = rng.poisson(settings.depth * len(window) / settings.read_length)
        length = np.full(count, settings.read_length + _LONGEST_INDEL)
    start = rng.integers(window.start, window.stop, count)
    fits = start + length <= genome.bounds[genome.contig_of(start) + 1]
    return Molecules(start[fits], (start + length)[fits])


def lay_out(molecules: Molecules, settings: ReadSettings, rng: np.random.Generator) -> Layout:
    """Read each molecule from a random end, and from the other too if the run is paired."""
    cycles = settings.read_length
    molecule = np.arange(len(molecules.start))
    reverse = rng.random(len(molecule)) < 0.5
    if settings.paired:
        molecule, reverse = np.tile(molecule, 2), np.concatenate([reverse, ~reverse])
    count = len(molecule)
    spare = (molecules.end - molecules.start)[molecule] - cycles

    # Clips stay in the outer fifths and indels in the middle, so the two never meet.
    clip = rng.integers(1, cycles // 5 + 1, count)
    clip *= (rng.random(count) < settings.clip_fraction) & (spare >= 0)
    at_head = rng.random(count) < 0.5
    indel = rng.integers(1, _LONGEST_INDEL + 1, count)
    indel *= (rng.random(count) < settings.indel_fraction) & (spare >= _LONGEST_INDEL)
    is_insertion = rng.random(count) < 0.5
    adapter = np.maximum(-spare, 0)
    return Layout(
        cycles=cycles,
        molecule=molecule,
        reverse=reverse,
        origin=np.where(reverse, molecules.end[molecule] - 1, molecules.start[molecule]),
        head_clip=clip * at_head,
        tail_clip=clip * ~at_head + adapter,
        indel_cycle=rng.integers(cycles // 3, 2 * cycles // 3, count),
        inserted=indel * is_insertion,
        deleted=indel * ~is_insertion,
    )


def templates(genome: Genome, layout: Layout, rng: np.random.Generator) -> Bases:
    """The reference under each cycle of each read; random where clipped or inserted."""
    reach = layout.cycles + _LONGEST_INDEL
    low, high = layout.origin.min() - reach, layout.origin.max() + reach
    forward = genome.bases.take(np.arange(low, high), mode="clip")
    strands = np.concatenate([forward, 3 - forward[::-1]])
    start = np.where(layout.reverse, len(strands) - 1 - (layout.origin - low), layout.origin - low)
    bases: Bases = sliding_window_view(strands, layout.cycles)[start]

    odd = np.flatnonzero(layout.head_clip + layout.tail_clip + layout.inserted + layout.deleted)
    cycle = np.arange(layout.cycles)
    past_indel = cycle - layout.indel_cycle[odd, None]
    shift = (past_indel >= 0) * (layout.deleted - layout.inserted)[odd, None]
    foreign = (
        (cycle < layout.head_clip[odd, None])
        | (cycle >= layout.cycles - layout.tail_clip[odd, None])
        | ((past_indel >= 0) & (past_indel < layout.inserted[odd, None]))
    )
    noise = rng.integers(0, 4, foreign.shape, np.uint8)
    bases[odd] = np.where(foreign, noise, strands[start[odd, None] + cycle + shift])
    return bases


def add_variants(
    bases: Bases, layout: Layout, variants: Variants, rng: np.random.Generator
) -> None:
    """Draw an allele once for each molecule and variant, so that mates agree."""
    read, cycle, site = layout.calls_at(variants.position)
    meetings, meeting = np.unique(
        layout.molecule[read] * len(variants.position) + site, return_inverse=True
    )
    carries = rng.random(len(meetings))[meeting] < variants.fraction[site]
    alt = np.where(layout.reverse[read], 3 - variants.alt[site], variants.alt[site])
    bases[read[carries], cycle[carries]] = alt[carries]
