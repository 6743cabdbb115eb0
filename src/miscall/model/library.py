"""What the library did to its molecules: damage, hairpins, slippage, and whether it is stranded.

Every tool asks these functions, so that no two disagree. They take tables that add up over sites
and shards, and that leave out the sample's own variants. Bases are numbered A, C, G, T and lie on
the molecule's original strand, which is read 1's.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from miscall.stats.excess import UNCHECKED, Counts, Excess, Floats, measure

A, C, G, T = range(4)
STRAND_DAMAGE = {"oxidation": (G, T), "deamination": (C, T)}
FIVE_PRIME, THREE_PRIME = range(2)
# A 3' end shows G>A in a double-stranded library, and C>T in a single-stranded one.
END_DAMAGE = ((FIVE_PRIME, C, T), (THREE_PRIME, G, A), (THREE_PRIME, C, T))
LONG_REPEAT = 8  # bases; shorter repeats slip in every RT-PCR library, and hardly in others

_LEAST_BALANCE = 0.85  # a fifth of antisense molecules gives 0.64, and a third 0.89
_DAMAGE_FOLD = 1.5  # over the complementary change, which a mixed sample's rare variants raise too
_DAMAGE_EXCESS = 3e-4  # Picard's Q38; libraries under its Q35 are commonly held to be damaged
_PLAIN_DAMAGE = 0.005
_END_FOLD = 3  # over the inner bases, and over any other change at the end
_END_EXCESS = 0.01  # authentic ancient DNA has several percent at its very end
_PLAIN_END_DAMAGE = 0.1
_END_REACHES = (1, 3)  # bases; partial treatment with UDG leaves damage in the first only
_HAIRPINS_PER_READ = 1e-3  # our sheared libraries have up to half of this
_HAIRPINS_BY_CHANCE = 1e-3  # of the good mismatches; a random genome gives a fifth of this
_USUAL_SLIPPAGE = 0.004  # of the reads over a repeat of ten bases, without PCR
_SLIPPAGE_GROWTH = 1.4  # for each base more, up to the most below
_MOST_USUAL_SLIPPAGE = 0.03
_SLIPPAGE_FOLD = 2


def strand_balance(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """The two sums that `is_stranded` takes, from each site's molecules of either original strand.

    They are the molecules, and a figure that equals them where both strands are as likely.
    """
    molecules = np.add(top, bottom, dtype=float)
    mixed = 4 * np.multiply(top, bottom, dtype=float) / np.maximum(molecules - 1, 1)
    return np.array([molecules[molecules > 1].sum(), mixed.sum()])


def is_stranded(balance: NDArray[np.number]) -> bool:
    """Then variants and RNA editing lie on one strand too, so `strand_damage` misleads."""
    molecules, mixed = balance
    return bool(mixed < _LEAST_BALANCE * molecules)


def strand_damage(counts: Counts, true: int, wrong: int) -> Excess:
    """A change all along the molecules. `counts` are good calls by [read 1 or 2, true, wrong base].

    Read 2 sees a damaged G>T as C>A. An instrument that favours G>T shows that in both reads, so
    the damage is what must be taken from both for them to have the same taste. Single reads can't
    tell the two apart.
    """
    if not counts.calls[:, [true, 3 - true], [wrong, 3 - wrong]].all():
        return UNCHECKED
    rates = counts._replace(errors=counts.errors + 0.5).rates
    ours, theirs = rates[:, true, wrong], rates[:, 3 - true, 3 - wrong]
    damage = ours.mean() - math.sqrt(np.diff(ours)[0] ** 2 / 4 + theirs.prod())
    calls, errors = counts.calls[:, true, wrong].sum(), counts.errors[:, true, wrong].sum()
    usual = max((errors + 1) / calls - damage, 1 / calls)
    # Half the evidence, since the rate that it is held against is no surer.
    clump = 2 * counts.clumps[:, true, wrong].max()
    least = max(_DAMAGE_FOLD * usual, usual + _DAMAGE_EXCESS)
    return measure(calls, errors, usual, clump, least=least, plain=_PLAIN_DAMAGE)


def end_damage(counts: Counts, end: int, true: int, wrong: int) -> tuple[Excess, int]:
    """One of END_DAMAGE, and the number of bases from the end in which it shows best.

    `counts` are by [5' or 3' end, distance from it, true, wrong base]. The last distance stands
    for all further ones, and at least three come before it. Read 1 starts at the 5' end and read 2
    at the 3' end. An unpaired read may be a whole molecule, so its last bases count as a 3' end.
    """
    further = (counts.errors[:, -1, true, wrong].sum() + 1) / max(
        counts.calls[:, -1, true, wrong].sum(), 1
    )
    clump = 2 * counts.clumps[end, 0, true, wrong]
    found = []
    for reach in _END_REACHES:
        calls, errors = (table[end, :reach].sum(axis=0) for table in counts[:2])
        # A bad first cycle, leftover adapter or random primers raise some other change too.
        others = (errors + 1) / calls.clip(1) * ~np.eye(4, dtype=bool)
        others[[C, G], [T, A]] = 0
        usual = max(further, others.max())
        excess = measure(
            *(calls[true, wrong], errors[true, wrong], usual, clump),
            least=max(_END_FOLD * usual, usual + _END_EXCESS),
            plain=_PLAIN_END_DAMAGE,
            tests=len(END_DAMAGE) * len(_END_REACHES),
        )
        found.append((excess, reach))
    return min(found, key=lambda one: (not one[0].is_found, one[0].log_p))


def end_damage_rates(counts: Counts) -> Floats:
    """What `end_damage` finds, as the share of damaged bases in each cell of the same table."""
    rates = np.zeros(counts.errors.shape)
    further = counts.errors[:, -1].sum(axis=0) / counts.calls[:, -1].sum(axis=0).clip(1)
    above = np.nan_to_num(counts.rates - further).clip(0)
    for end, true, wrong in END_DAMAGE:
        if end_damage(counts, end, true, wrong)[0].is_found:
            rates[end, :-1, true, wrong] = above[end, :-1, true, wrong]
    return rates


def hairpins(marked: Counts, mismatches: int) -> Excess:
    """`marked` has single figures: reads, and those of all good `mismatches` with the mark."""
    reads = float(marked.calls)
    if not (reads and mismatches):
        return UNCHECKED
    return measure(
        *(reads, float(marked.errors), _HAIRPINS_BY_CHANCE * mismatches / reads),
        float(marked.clumps),
        least=_HAIRPINS_PER_READ,
        plain=10 * _HAIRPINS_PER_READ,
    )


def usual_slippage(lengths: int) -> Floats:
    """For each length of a repeat, the share of its reads with an indel in a good library."""
    rates = _USUAL_SLIPPAGE * _SLIPPAGE_GROWTH ** (np.arange(lengths) - 10.0)
    return np.asarray(rates.clip(max=_MOST_USUAL_SLIPPAGE))


def slippage(counts: Counts) -> Excess:
    """`counts` hold the reads over repeats and their indels, by [the repeat's length in bases]."""
    long = counts.total(slice(LONG_REPEAT, None))
    if not long.calls:
        return UNCHECKED
    usual = (usual_slippage(len(counts.calls)) * counts.calls)[LONG_REPEAT:].sum() / long.calls
    return measure(
        *(float(long.calls), float(long.errors), usual, float(long.clumps)),
        least=_SLIPPAGE_FOLD * usual,
        plain=9 * usual,
    )
