"""Indels that belong to a molecule: the sample's own, and a polymerase's slips in repeats."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from miscall.formats.bases import decode
from miscall.simulate.genome import Flags, Genome, Integers, Variants, find_repeats
from miscall.simulate.settings import ReadSettings

LONGEST = 10
_WINDOW = 64  # longer than any repeat; indels keep this far from a contig's ends
_SLIPS_THAT_SHORTEN = 0.75  # PCR loses a unit more often than it gains one


@dataclass(frozen=True)
class Indels:
    """Left-aligned, in order. Each starts at `position`, and an insertion copies from `source`."""

    position: Integers
    inserted: Integers
    deleted: Integers
    source: Integers
    fraction: NDArray[np.float64]  # of the molecules
    is_slip: Flags

    def __getitem__(self, index: Flags | Integers) -> Self:
        return type(self)(*(column[index] for column in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        both = type(self)(*map(np.append, vars(self).values(), vars(other).values()))
        return both[np.argsort(both.position, kind="stable")]

    def hidden_for(self, genome: Genome) -> Integers:
        """How many bases from each indel on read the same with it as without it."""
        step, inserted = np.arange(_WINDOW), self.inserted[:, None]
        after = (self.position + self.deleted)[:, None] + step - inserted
        with_it = genome.bases[np.where(step < inserted, self.source[:, None] + step, after)]
        differs = with_it != genome.bases[self.position[:, None] + step]
        return np.where(differs.any(axis=1), differs.argmax(axis=1), _WINDOW)

    def alleles(self, genome: Genome) -> list[tuple[str, str]]:
        """REF and ALT, from the base before."""
        bases, columns = genome.bases, (self.position, self.inserted, self.deleted, self.source)
        return [
            (
                decode(bases[at - 1 : at + deleted]),
                decode(bases[at - 1 : at]) + decode(bases[source : source + inserted]),
            )
            for at, inserted, deleted, source in zip(*columns, strict=True)
        ]


def plant_indels(
    genome: Genome, variants: Variants, settings: ReadSettings, rng: np.random.Generator
) -> Indels:
    """True indels and slips. If repeats were planted, half of the true ones are in long repeats."""
    start, unit, length = find_repeats(genome, bool(settings.slippage or settings.repeat_density))
    rate = np.minimum(settings.slippage * (length / 10) ** 4 / unit, 0.5)
    none, every = np.zeros_like(unit), np.ones(len(unit), bool)
    slips = Indels(start, none, unit, start, rate * _SLIPS_THAT_SHORTEN, every)
    slips += Indels(start, unit, none, start, rate * (1 - _SLIPS_THAT_SHORTEN), every)

    count = round(settings.indel_density * len(genome.bases))
    position, source = rng.integers(0, max(len(genome.bases) - _WINDOW, 1), (2, count))
    size = np.minimum(rng.geometric(0.4, count), LONGEST)
    repeats = rng.permutation(np.flatnonzero(length >= 8))[: count // 2]
    if settings.repeat_density:
        position[: len(repeats)] = source[: len(repeats)] = start[repeats]
        size[: len(repeats)] = unit[repeats]
    inserts = rng.random(count) < 0.5
    source = np.where(inserts, source, position)
    # Only those that are left-aligned as drawn, and clear of the SNVs and of each other.
    fits = genome.bases[position - 1] != genome.bases[source + size - 1]
    fits &= np.equal(*np.searchsorted(variants.position, (position - 1, position + size + 1)))
    fraction = rng.choice(np.array(settings.allele_fractions, float), count)
    true = Indels(
        position, size * inserts, size * ~inserts, source, fraction, np.zeros(count, bool)
    )
    true = true[fits][np.argsort(position[fits])]
    true = true[np.diff(true.position, prepend=-_WINDOW) > 2 * LONGEST]
    beside = (slips.position - 2 * LONGEST, slips.position + LONGEST)
    both = true + slips[np.equal(*np.searchsorted(true.position, beside)) & (slips.fraction > 0)]
    return both[genome.is_inside(both.position, _WINDOW + LONGEST)]
