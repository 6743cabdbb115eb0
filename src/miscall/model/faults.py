"""What a survey shows of its library's damage and hairpins, by the scan's own estimators."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from miscall.formats.bases import BASES
from miscall.model import library
from miscall.molecules.piles import Piles
from miscall.molecules.terms import Mark
from miscall.pileup.terms import GOOD_QUALITY, Floats
from miscall.report.findings import percent
from miscall.stats.excess import Counts

END_DISTANCES = 10  # bases, and one class more for all that lie further in


@dataclass(frozen=True)
class Faults:
    # By a change such as "G>T" on the original strand: the share of the bases that have it.
    damage: dict[str, float] = field(default_factory=dict)
    end_damage: dict[str, float] = field(default_factory=dict)  # in a molecule's last bases
    hairpins: float = 0  # for each read

    @classmethod
    def measure(cls, piles: Piles, weights: Floats, *, is_stranded: bool) -> Self:
        """The weights are those of the alleles, and 0 for the sample's variants."""
        calls, strand = piles["calls"], piles["strand"].astype(np.int64)
        is_good = (calls != 0) & (piles["quality"] >= GOOD_QUALITY) & piles.each(~piles.is_indel)
        is_good &= ~piles.has(Mark.PAST_MATE)  # adapter, which would drown the ends' damage
        is_wrong = is_good & (calls > 0) & (calls[::-1] >= 0)
        is_folded = piles.has(Mark.HAIRPIN)
        change, allele = piles.each(piles.changes) ^ 15 * strand, piles.each(np.arange(len(piles)))
        weight = piles.each(weights) * piles["weight"]
        read = np.arange(2)[:, None] ^ strand  # by direction: whether it is read 2

        def counts(cells: np.ndarray, shape: tuple[int, ...], errors: np.ndarray) -> Counts:
            cells, size = np.broadcast_to(cells, calls.shape), int(np.prod(shape))
            _, rows = wrong = np.nonzero(errors)
            at_allele = np.bincount(allele[rows], weight[rows])[allele[rows]]
            sums = [np.bincount(cells.ravel(), (weight * is_good).ravel(), size)]
            sums += [np.bincount(cells[wrong], weight[rows] * x, size) for x in (1, at_allele)]
            return Counts(*(x.reshape(shape).astype(float) for x in sums))

        along = counts(16 * read + change, (2, 4, 4), is_wrong & ~is_folded)
        left, right = piles["ends"]
        place = ((left > right) ^ strand) * (END_DISTANCES + 1) + piles.nearer_end.clip(
            max=END_DISTANCES
        )
        at_ends = counts(16 * place + change, (2, END_DISTANCES + 1, 4, 4), is_wrong & ~is_folded)
        damage, end_damage = {}, dict[str, float]()
        for true, wrong in () if is_stranded else library.STRAND_DAMAGE.values():
            if (excess := library.strand_damage(along, true, wrong)).is_found:
                damage[_name(true, wrong)] = excess.rate - excess.usual
        for end, true, wrong in library.END_DAMAGE:
            if (excess := library.end_damage(at_ends, end, true, wrong)[0]).is_found:
                name = _name(true, wrong)
                end_damage[name] = max(excess.rate - excess.usual, end_damage.get(name, 0))
        _, folded, squares = counts(np.zeros(1, int), (), is_wrong & is_folded)
        reads = (weight * is_good / piles["read_length"].clip(1)).sum() / 3
        marked = Counts(np.array(reads), folded, squares)
        hairpins = library.hairpins(marked, int(along.errors.sum() + folded))
        return cls(damage, end_damage, hairpins.rate * hairpins.is_found)

    def sentences(self) -> Iterator[str]:
        for rates, where in (
            (self.damage, "on each molecule's original strand"),
            (self.end_damage, "at the ends of its molecules"),
        ):
            if changes := [f"{percent(x)} of {c[0]} became {c[2]}" for c, x in rates.items()]:
                yield f"The library is damaged: {where}, {' and '.join(changes)}."
        if self.hairpins:
            yield "Some molecules folded back on themselves (hairpins)."


def _name(true: int, wrong: int) -> str:
    return f"{BASES[true]}>{BASES[wrong]}"
