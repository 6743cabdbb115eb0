"""Bases that change before sequencing, so that both mates show them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miscall.simulate.genome import (
    ARM,
    Bases,
    Flags,
    Genome,
    Hairpins,
    Integers,
    Variants,
    other_bases,
)
from miscall.simulate.library import Amplicons, Layout, Molecules, expand
from miscall.simulate.settings import ReadSettings

_A, _C, _G, _T = range(4)
_ANCIENT_DECAY, _ANCIENT_REACH = 0.7, 20  # from one base to the next; past that it is nil
_FOLDED_TAIL = 20  # a molecule folds only if it ends within this many bases past a hairpin


class Cause(IntEnum):
    OXIDATION, DEAMINATION, ANCIENT, PCR, HAIRPIN, PRIMER, ALIGNMENT, SLIPPAGE = range(8)
    PARALOGUE, NUMT, CDNA, ONE_LIBRARY = range(8, 12)


class Changes(NamedTuple):
    """Molecules' wrong bases, as on the top strand."""

    cause: Cause
    molecule: Integers
    position: Integers
    base: Bases | Integers

    def select(self, chosen: Flags | Integers) -> "Changes":
        return Changes(self.cause, self.molecule[chosen], self.position[chosen], self.base[chosen])


@dataclass(frozen=True)
class Chemistry:
    """`proneness` has a byte for each base, which says how easily that site is damaged."""

    genome: Genome
    settings: ReadSettings
    proneness: Bases

    def changes(
        self, molecules: Molecules, layout: Layout, rng: np.random.Generator
    ) -> list[Changes]:
        from_bottom = layout.reverse[: len(molecules.start)]  # the original strand is read 1's
        found = []
        for bottom in (False, True):
            chosen = np.flatnonzero(from_bottom == bottom)
            for cause in (Cause.OXIDATION, Cause.DEAMINATION):
                if len(chosen) and getattr(self.settings, cause.name.lower()):
                    found.append(self._damage(cause, molecules, chosen, bottom, rng))
        if self.settings.ancient_deamination:
            found += [self._ancient(molecules, at_right, rng) for at_right in (False, True)]
        if self.settings.pcr_errors:
            start, end = molecules.copied_part()
            counts = rng.binomial(end - start, self.settings.pcr_errors)
            molecule = np.repeat(np.arange(len(start)), counts)
            position = rng.integers(start[molecule], end[molecule])
            change = rng.choice([2, 2, 2, 2, 1, 3], len(position))  # 2 makes a transition
            wrong = self.genome.bases[position] ^ change
            found.append(Changes(Cause.PCR, molecule, position, wrong))
        return found

    def _damage(
        self,
        cause: Cause,
        molecules: Molecules,
        chosen: Integers,
        bottom: bool,
        rng: np.random.Generator,
    ) -> Changes:
        start, end = (edge[chosen] for edge in molecules.copied_part())
        sites = np.arange(start.min(), end.max())
        rate = np.minimum(self._rates(cause, sites, bottom), 0.9)
        # Hits fall evenly on a line on which each site is as long as its rate.
        line = np.append(0, np.cumsum(-np.log1p(-rate)))
        low, high = line[start - sites[0]], line[end - sites[0]]
        hit = np.repeat(np.arange(len(chosen)), rng.poisson(high - low))
        position = sites[np.searchsorted(line, rng.uniform(low[hit], high[hit]), "right") - 1]
        return Changes(cause, chosen[hit], position, np.full(len(hit), _A if bottom else _T))

    def _rates(self, cause: Cause, sites: Integers, bottom: bool) -> NDArray[np.float64]:
        """The context's and the site's factors each average 1."""
        from scipy.special import ndtri

        steps = np.array([[1], [0], [-1]] if bottom else [[-1], [0], [1]])
        before, base, after = self.genome.bases.take(sites + steps, mode="clip") ^ (3 * bottom)
        if cause == Cause.OXIDATION:
            context = (base == _G) * (1 + (before == _C)) * (1 + (after == _G)) / 1.25**2
            rate = self.settings.oxidation * context
        else:
            rate = self.settings.deamination * (base == _C) * (1 + 4 * (after == _G)) / 2
        factors = np.exp(self.settings.damage_spread * ndtri((np.arange(256) + 0.5) / 256))
        return np.asarray(rate * (factors / factors.mean())[self.proneness[sites]])

    def _ancient(self, molecules: Molecules, at_right: bool, rng: np.random.Generator) -> Changes:
        """Both strands' overhanging 5' ends lose C, so the top strand's right end loses G."""
        rates = self.settings.ancient_deamination * _ANCIENT_DECAY ** np.arange(_ANCIENT_REACH)
        molecule, distance = np.nonzero(rng.random((len(molecules.start), len(rates))) < rates)
        start, end = molecules.start[molecule], molecules.end[molecule]
        position = end - 1 - distance if at_right else start + distance
        hit = self.genome.bases[position] == (_G if at_right else _C)
        base = np.full(hit.sum(), _A if at_right else _T)
        return Changes(Cause.ANCIENT, molecule[hit], position[hit], base)


def fold(
    genome: Genome,
    hairpins: Hairpins,
    molecules: Molecules,
    settings: ReadSettings,
    rng: np.random.Generator,
) -> tuple[Changes, Integers]:
    """An end that lies just past a hairpin folds back, and is copied from the other strand.

    Also gives how many bases past the hairpin that made at each molecule's left and right end.
    """
    molecule, site = expand(*np.searchsorted(hairpins.start, (molecules.start, molecules.end)))
    low, high, at_right = hairpins.start[site], hairpins.end[site], hairpins.at_right[site]
    tail = np.where(at_right, molecules.end[molecule] - high, low - molecules.start[molecule])
    folds = (high <= molecules.end[molecule]) & (rng.random(len(site)) < settings.hairpin_rate)
    folds &= tail <= min(_FOLDED_TAIL, settings.read_length // 3)
    folds &= ~molecules.has_indel()[molecule]
    folds &= 2 * tail <= (molecules.end - molecules.start)[molecule] - (high - low)
    molecule, low, high, tail = (column[folds] for column in (molecule, low, high, tail))
    at_right = at_right[folds]
    foreign = np.zeros((2, len(molecules.start)), np.int64)
    foreign[at_right.astype(int), molecule] = tail
    first = np.where(at_right, high - ARM, low - tail)
    row, position = expand(first, first + ARM + tail)
    base = 3 - genome.bases[(low + high - 1)[row] - position]
    return Changes(Cause.HAIRPIN, molecule[row], position, base), foreign


def plant_primer_mismatches(
    genome: Genome, amplicons: Amplicons, settings: ReadSettings, rng: np.random.Generator
) -> tuple[Integers, Bases]:
    """By side and amplicon, where its primer differs from the reference (or -1), and its base."""
    inward = rng.integers(0, settings.primer_length, (2, len(amplicons.start)))
    position = np.stack([amplicons.start + inward[0], amplicons.end - 1 - inward[1]])
    base = other_bases(genome.bases[position], rng)
    return np.where(rng.random(position.shape) < settings.primer_mismatches, position, -1), base


def primer_changes(
    amplicons: Amplicons, mismatches: tuple[Integers, Bases], molecules: Molecules
) -> Changes:
    amplicon = np.searchsorted(amplicons.start, molecules.start)
    position, base = mismatches[0][:, amplicon], mismatches[1][:, amplicon]
    wrong = position >= 0
    return Changes(Cause.PRIMER, np.nonzero(wrong)[1], position[wrong], base[wrong])


def library_changes(errors: Variants, molecules: Molecules, rng: np.random.Generator) -> Changes:
    molecule, site = expand(*np.searchsorted(errors.position, molecules.copied_part()))
    changes = Changes(Cause.ONE_LIBRARY, molecule, errors.position[site], errors.alt[site])
    return changes.select(rng.random(len(site)) < errors.fraction[site])


def apply(changes: Changes, genome: Genome, layout: Layout, bases: Bases) -> Changes:
    """Change both mates where they have the reference's base. Gives the changes that they show."""
    meetings = changes.molecule * len(genome.bases) + changes.position
    once = np.unique(meetings, return_index=True)[1]
    reads, change = layout.reads_of(changes.molecule[once]), np.tile(once, layout.mates)
    position, flip = changes.position[change], 3 * layout.reverse[reads]
    cycle, called = layout.cycle_at(reads, position)
    called &= changes.base[change] != genome.bases[position]
    called[called] = bases[reads[called], cycle[called]] == (genome.bases[position] ^ flip)[called]
    bases[reads[called], cycle[called]] = (changes.base[change] ^ flip)[called]
    return changes.select(np.unique(change[called]))


def misaligned(genome: Genome, true: Layout, aligned: Layout, bases: Bases) -> Changes:
    """The wrong bases that reads seem to have because they were laid through an indel."""
    reads = np.flatnonzero((true.indel != aligned.indel).any(axis=1))
    position, is_placed = aligned.places(reads)
    true_position, is_truly_placed = true.places(reads)
    top = bases[reads] ^ (3 * aligned.reverse[reads, None])
    wrong = is_placed & ((position != true_position) | ~is_truly_placed)
    wrong &= top != genome.bases.take(position, mode="clip")
    molecule = aligned.molecule[reads[np.nonzero(wrong)[0]]]
    return Changes(Cause.ALIGNMENT, molecule, position[wrong], top[wrong])
