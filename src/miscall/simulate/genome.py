"""A random reference with planted repeats, hairpins, variants and systematic error sites.

Bases are 0 to 3 for A, C, G, T, so that 3 - base is the complement. Positions count from 0
through all contigs laid end to end.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from miscall.errors import UsageError
from miscall.formats.bases import encode
from miscall.simulate.settings import ReadSettings

Bases = NDArray[np.uint8]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_EDGE = 10  # error sites keep this far from a contig's ends, so that each has its whole motif
ARM = 14  # bases in each arm of a hairpin
_SLOT = 80  # a planted repeat or hairpin has this many bases to itself


@dataclass(frozen=True)
class Variants:
    """True substitutions in order of position, with the share of molecules that carry each."""

    position: Integers
    alt: Bases
    fraction: NDArray[np.float64]

    def present(self) -> "Variants":
        return Variants(*(column[self.fraction > 0] for column in vars(self).values()))


@dataclass(frozen=True)
class ErrorSites:
    """Systematic errors in order of position. `call` is as the erring reads see it."""

    position: Integers
    reverse: Flags
    call: Bases
    rate: NDArray[np.float64]


@dataclass(frozen=True)
class Hairpins:
    """Inverted repeats in order, whose arms differ in one base. One end of a molecule folds."""

    start: Integers
    end: Integers
    at_right: Flags


@dataclass(frozen=True)
class Genome:
    """The reference. `bounds` holds each contig's start, and then the end of the last."""

    bases: Bases
    bounds: Integers

    def contig_of(self, position: Integers) -> Integers:
        return np.searchsorted(self.bounds, position, side="right") - 1

    def is_inside(self, position: Integers, margin: int) -> Flags:
        """Whether each position is that far from its contig's ends."""
        contig = self.contig_of(position)
        start, end = self.bounds[contig], self.bounds[contig + 1]
        return (position >= start + margin) & (position < end - margin)

    def contigs(self) -> list[tuple[str, int]]:
        """Each contig's name and length."""
        return [(f"chr{n}", length) for n, length in enumerate(np.diff(self.bounds).tolist(), 1)]

    def locate(self, position: Integers) -> list[tuple[str, int]]:
        """The contig's name and the 0-based place in it, for each position."""
        contig = self.contig_of(position)
        places = position - self.bounds[contig]
        return [(f"chr{n + 1}", at) for n, at in zip(contig.tolist(), places.tolist(), strict=True)]

    def contexts(self, position: Integers, reverse: Flags, width: int) -> Bases:
        """The `width` bases that end at each position, in the direction of reading."""
        steps = np.where(reverse, -1, 1)[:, None] * np.arange(1 - width, 1)
        bases = self.bases[position[:, None] + steps]
        return np.asarray(np.where(reverse[:, None], 3 - bases, bases), np.uint8)


def other_bases(bases: Bases, rng: np.random.Generator) -> Bases:
    """A random different base for each."""
    return np.asarray((bases + rng.integers(1, 4, bases.shape, np.uint8)) % 4, np.uint8)


def random_genome(settings: ReadSettings, rng: np.random.Generator) -> Genome:
    starts = np.arange(settings.contigs) * settings.contig_length
    bases = rng.integers(0, 4, settings.genome_length, np.uint8)
    return Genome(bases, np.append(starts, settings.genome_length))


def free_slots(
    genome: Genome, count: int, what: str, rng: np.random.Generator, width: int = _SLOT
) -> Integers:
    slots = np.arange(0, len(genome.bases) if count else 0, width)
    slots = slots[genome.is_inside(slots, width)]
    if len(slots) < count:
        raise UsageError(f"the genome has room for only {len(slots)} {what}; make it longer")
    return np.sort(rng.choice(slots, count, replace=False))


def plant_repeats(genome: Genome, settings: ReadSettings, rng: np.random.Generator) -> None:
    """Write tandem repeats of 6 to 24 bases, with units of 1 to 4, into the genome."""
    count = round(settings.repeat_density * len(genome.bases))
    start = free_slots(genome, count, "repeats", rng)[:, None]
    unit, length = rng.choice([1, 1, 1, 2, 2, 3, 4], start.shape), rng.integers(6, 25, start.shape)
    step = np.arange(24)
    genome.bases[start + step] = genome.bases[start + np.where(step < length, step % unit, step)]


def find_repeats(genome: Genome, wanted: bool = True) -> tuple[Integers, Integers, Integers]:
    """The start, unit and length of each run of four bases, or of three units of 2 to 4."""
    bases, found = genome.bases if wanted else genome.bases[:0], []
    for unit in range(1, 5):
        edges = np.diff(bases[unit:] == bases[:-unit], prepend=False, append=False)
        start, end = np.flatnonzero(edges).reshape(-1, 2).T
        length = end - start + unit
        start, length = (column[length >= max(4, 3 * unit)] for column in (start, length))
        first = bases[start[:, None] + np.arange(unit)]
        # A unit such as AA or ACAC is a shorter one's.
        is_shortest = (first != np.roll(first, unit // 2, axis=1)).any(axis=1) | (unit == 1)
        found.append(np.stack([start, np.full_like(start, unit), length])[:, is_shortest])
    start, units, length = np.hstack(found)
    return start, units, length


def plant_hairpins(genome: Genome, settings: ReadSettings, rng: np.random.Generator) -> Hairpins:
    """Write inverted repeats into the genome, in the half of a slot that repeats leave alone."""
    start = free_slots(genome, settings.hairpin_sites, "hairpins", rng) + _SLOT // 2
    end = start + 2 * ARM + rng.integers(3, 9, len(start))
    step = np.arange(ARM)
    genome.bases[end[:, None] - 1 - step] = 3 - genome.bases[start[:, None] + step]
    unpaired = start + rng.integers(4, ARM - 4, len(start))
    genome.bases[unpaired] = other_bases(genome.bases[unpaired], rng)
    return Hairpins(start, end, rng.random(len(start)) < 0.5)


def plant_errors(genome: Genome, settings: ReadSettings, rng: np.random.Generator) -> ErrorSites:
    """Choose sites among the motif's own occurrences, which leaves the reference unbiased."""
    motif, _, wrong = (settings.error_motif or "").partition(">")
    # Four times the draws that are expected to be enough, or else every site in both directions.
    choices = 2 * len(genome.bases)
    draws = min(choices, 4 ** (len(motif) + 1) * (settings.error_sites + 10))
    position, direction = np.divmod(rng.choice(choices, draws, replace=False), 2)
    inside = genome.is_inside(position, _EDGE)
    position, reverse = position[inside], direction[inside] == 1
    fits = (genome.contexts(position, reverse, len(motif)) == encode(motif.encode())).all(axis=1)
    position, first = np.unique(position[fits], return_index=True)
    if len(position) < settings.error_sites:
        raise UsageError(
            f"the genome has room for only {len(position)} error sites; make it longer"
        )
    chosen = np.sort(np.argsort(first)[: settings.error_sites])
    position, reverse = position[chosen], reverse[fits][first[chosen]]
    call = other_bases(genome.contexts(position, reverse, 1)[:, 0], rng)
    if wrong:
        call[:] = encode(wrong.encode())
    return ErrorSites(position, reverse, call, rng.uniform(*settings.error_rates, len(position)))


def plant_variants(
    genome: Genome, errors: ErrorSites, settings: ReadSettings, rng: np.random.Generator
) -> Variants:
    """Scatter substitutions over the positions that are not error sites."""
    count = round((settings.variant_density + settings.minor_density) * len(genome.bases))
    position = np.setdiff1d(rng.choice(len(genome.bases), count, replace=False), errors.position)
    fraction = rng.choice(np.array(settings.allele_fractions, float), len(position))
    if settings.minor_density:
        share = settings.minor_density / (settings.variant_density + settings.minor_density)
        is_minor = rng.random(len(position)) < share
        fraction[is_minor] = 0 if settings.normal else settings.minor_fraction
    return Variants(position, other_bases(genome.bases[position], rng), fraction)


def plant_library_errors(
    genome: Genome, settings: ReadSettings, rng: np.random.Generator
) -> Variants:
    """Wrong bases from a library's first copying, which many of its molecules inherit."""
    position = np.sort(rng.choice(len(genome.bases), settings.library_errors, replace=False))
    fraction = np.full(len(position), settings.library_error_fraction)
    return Variants(position, other_bases(genome.bases[position], rng), fraction)
