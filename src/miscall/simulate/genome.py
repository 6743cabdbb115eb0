"""A random reference with planted variants and systematic error sites.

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


@dataclass(frozen=True)
class Variants:
    """True substitutions in order of position, with the share of molecules that carry each."""

    position: Integers
    alt: Bases
    fraction: NDArray[np.float64]


@dataclass(frozen=True)
class ErrorSites:
    """Systematic errors in order of position. `call` is as the erring reads see it."""

    position: Integers
    reverse: Flags
    call: Bases
    rate: NDArray[np.float64]


@dataclass(frozen=True)
class Genome:
    """The reference. `bounds` holds each contig's start, and then the end of the last."""

    bases: Bases
    bounds: Integers

    def contig_of(self, position: Integers) -> Integers:
        return np.searchsorted(self.bounds, position, side="right") - 1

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


def plant_errors(genome: Genome, settings: ReadSettings, rng: np.random.Generator) -> ErrorSites:
    """Choose sites among the motif's own occurrences, which leaves the reference unbiased."""
    motif, _, wrong = (settings.error_motif or "").partition(">")
    # Four times the draws that are expected to be enough, or else every site in both directions.
    choices = 2 * len(genome.bases)
    draws = min(choices, 4 ** (len(motif) + 1) * (settings.error_sites + 10))
    position, direction = np.divmod(rng.choice(choices, draws, replace=False), 2)
    contig = genome.contig_of(position)
    inside = (position >= genome.bounds[contig] + _EDGE) & (
        position < genome.bounds[contig + 1] - _EDGE
    )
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
    count = round(settings.variant_density * len(genome.bases))
    position = np.setdiff1d(rng.choice(len(genome.bases), count, replace=False), errors.position)
    fraction = rng.choice(np.array(settings.allele_fractions, float), len(position))
    return Variants(position, other_bases(genome.bases[position], rng), fraction)
