"""Molecules that come from elsewhere, and align to a stretch that they resemble."""

from dataclasses import dataclass, replace

import numpy as np

from miscall.simulate.artefacts import Cause, Changes
from miscall.simulate.genome import Bases, Genome, Integers, free_slots, other_bases
from miscall.simulate.library import Molecules, expand
from miscall.simulate.settings import ReadSettings

_UNCLIPPED = 4  # so many bases beyond the likeness are still aligned, as mismatches


@dataclass(frozen=True)
class Copies:
    """Stretches in order, and every base in and around them that their other copy has instead."""

    start: Integers
    cause: Integers
    position: Integers
    base: Bases
    settings: ReadSettings

    def mix_in(
        self, molecules: Molecules, rng: np.random.Generator
    ) -> tuple[Molecules, list[Changes], Integers]:
        """Make some molecules foreign. Also gives their wrong bases, and their clips at each end.

        One that reaches far beyond its stretch would not align, so it stays the sample's own.
        """
        settings, start, end = self.settings, molecules.start, molecules.end
        if not len(self.start):
            return molecules, [], np.zeros((2, len(start)), np.int64)
        copy = (np.searchsorted(self.start, (start + end) // 2, "right") - 1).clip(0)
        beyond = np.stack([self.start[copy] - start, end - self.start[copy] - settings.copy_length])
        is_foreign = (beyond <= np.minimum(settings.read_length, end - start) // 3).all(axis=0)
        changes, chance = [], rng.random(len(start))
        for cause, (_, share) in _kinds(settings).items():
            is_foreign &= (self.cause[copy] != cause) | (chance < share)
            chosen = np.flatnonzero(is_foreign & (self.cause[copy] == cause))
            low, high = molecules.copied_part()
            row, at = expand(*np.searchsorted(self.position, (low[chosen], high[chosen])))
            changes.append(Changes(cause, chosen[row], self.position[at], self.base[at]))
        keeps = ~is_foreign[molecules.carrier]
        molecules = replace(
            molecules,
            carrier=molecules.carrier[keeps],
            indel=molecules.indel[keeps],
            foreign=np.flatnonzero(is_foreign),
        )
        return molecules, changes, beyond * (beyond > _UNCLIPPED) * is_foreign


def _kinds(settings: ReadSettings) -> dict[Cause, tuple[int, float]]:
    return {
        Cause.PARALOGUE: (settings.paralogues, settings.paralogue_share),
        Cause.NUMT: (settings.numts, settings.numt_share),
        Cause.CDNA: (settings.cdna_exons, settings.cdna_share),
    }


def plant_copies(genome: Genome, settings: ReadSettings, rng: np.random.Generator) -> Copies:
    """A paralogue or NUMT has diverged, and lies in unrelated sequence. An exon in cDNA is the
    same as in the genome, and lies between its neighbours."""
    length, flank, kinds = settings.copy_length, settings.read_length // 3, _kinds(settings)
    cause = rng.permutation(np.repeat(list(kinds), [count for count, _ in kinds.values()]))
    start = free_slots(genome, len(cause), "copies", rng, length + 2 * flank) + flank
    position = start[:, None] + np.arange(-flank, length + flank)
    bases, is_exon = genome.bases[position], cause == Cause.CDNA
    diverges = (rng.random(bases.shape) < settings.divergence) & ~is_exon[:, None]
    bases[diverges] = other_bases(bases[diverges], rng)
    bases[:, :flank], bases[:, -flank:] = rng.integers(0, 4, (2, len(start), flank), np.uint8)
    exons = np.flatnonzero(is_exon)
    bases[exons[1:], :flank] = bases[exons[:-1], length : length + flank]
    bases[exons[:-1], -flank:] = bases[exons[1:], flank : 2 * flank]
    differs = bases != genome.bases[position]
    return Copies(start, cause, position[differs], bases[differs], settings)
