"""How often each substitution arises: by context, by original strand and near fragment ends.

Changes are as on the molecule's original strand, where G>T and C>A are different things.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from miscall.classify.judging.tallies import INSIDE
from miscall.classify.profile.noise import Noise
from miscall.classify.profile.observations import Observations, Substitutions
from miscall.formats.bases import N
from miscall.pileup.terms import Floats, Integers, Mask

IS_TRANSITION = np.arange(4)[:, None] ^ np.arange(4) == 2
# For each molecule and wrong base. Public runs have 1 to 4 good mismatches in 10,000 in all.
USUAL_RATES = np.where(IS_TRANSITION, 1.2e-4, 4e-5)
_PRIOR_MOLECULES = 5  # that show a change; with fewer, a rate stays near the coarser one
_HIGHEST_SHARE = 0.2  # an allele above it is a variant, unless a single molecule shows it
_OUTLIER_FOLD, _OUTLIER_MOLECULES = 6, 2.5  # so is one this far above what is expected
_ROUNDS = 4
_EMPTY_STRIDE = 7  # of the alleles that no read shows, one in so many stands for all

# Oxidation is G>T and deamination C>T; sheared DNA may also show T>A. Some protocols copy them to
# the other strand.
CAN_BE_DAMAGE = np.zeros((4, 4), bool)
CAN_BE_DAMAGE[[2, 1, 3, 1, 2, 0], [3, 3, 0, 0, 0, 3]] = True
_CLEAR_FOLD, _CLEAR_SIGMAS = 1.5, 3  # an excess must be both sizeable and significant
_MINOR_SHARE = 0.01

_RECURRING_MOLECULES = 4  # chance puts all of them in one direction at one variant in 16
_ALONE_BY_CHANCE = 0.03  # of the variants with at least so many
USUAL_ONE_SIDED, _USUAL_ALLELES = 0.15, 15  # as in the model's training, which weighs as so many


def on_strand(bases: Integers, strand: Integers | int) -> Integers:
    return np.where(strand, 3 - bases, bases)


def contexts_on_strand(around: Integers, strand: Integers | int) -> Integers:
    """Rows of the bases at -1, 0 and +1, as one number. An N counts as A."""
    before, base, after = (around & 3).T
    flipped: Integers = 63 - (16 * after + 4 * base + before)
    contexts: Integers = np.where(strand, flipped, 16 * before + 4 * base + after)
    return contexts


@dataclass(frozen=True)
class SubstitutionRates:
    by_context: Floats  # by context and wrong base
    background: Floats  # by base, wrong base and band: the rate without damage
    damage: Floats  # likewise; 0 unless the run clearly shows it
    # By the base before, the base and the wrong base as read: the odds that an allele which one
    # direction shows so is one of a series.
    recurrence: Floats
    one_sided_share: float  # of the alleles that could show it, beyond chance
    noise: Noise

    @classmethod
    def learn(cls, observed: Observations, bases: Integers) -> Self:
        seen = observed.substitutions()
        around = np.column_stack((np.roll(bases, 1), bases, np.roll(bases, -1)))
        alleles, allele = np.unique(4 * seen.row + seen.base, return_inverse=True)
        rows, wrong = np.divmod(alleles, 4)

        def by_allele(column: Integers, wanted: Mask | bool = True) -> Floats:
            counts = np.bincount(2 * allele + column, seen.molecules * wanted, 2 * len(alleles))
            return counts.reshape(-1, 2).astype(float)

        depths, shown = observed.depths.sum(axis=1), by_allele(seen.strand)
        covered = np.flatnonzero(depths.any(axis=1) & (bases < N))
        by_context = _by_context(around, depths, covered, rows, wrong, shown)
        is_variant = _may_be_variant(by_allele(seen.strand, seen.band == INSIDE), depths[rows])
        damage = _damage(seen, bases, observed.band_calls, allele, ~is_variant[allele])
        directions = by_allele(seen.reverse), observed.depths[rows].sum(axis=2)

        empty = covered[::_EMPTY_STRIDE, None] * 4 + (
            bases[covered[::_EMPTY_STRIDE], None] ^ [1, 2, 3]
        )
        empty = np.setdiff1d(empty, alleles, assume_unique=True)
        sites, changes = np.divmod(np.r_[alleles, empty], 4)
        noise = Noise.fit(
            np.r_[shown.sum(axis=1), np.zeros(len(empty))],
            depths[sites].sum(axis=1).clip(1),
            _expected(by_context, around[sites], changes, depths[sites]).sum(axis=1) + 1e-9,
            np.r_[np.ones(len(alleles)), np.full(len(empty), _EMPTY_STRIDE)],
        )
        return cls(by_context, *damage, *_recurrence(around[rows], wrong, *directions), noise)

    def expected(self, around: Integers, wrong: Integers, depths: Floats) -> Floats:
        """The molecules that noise would give on each original strand, from all that are there."""
        return _expected(self.by_context, around, wrong, depths)


def _expected(rates: Floats, around: Integers, wrong: Integers, depths: Floats) -> Floats:
    parts = [
        depths[:, strand] * rates[contexts_on_strand(around, strand), on_strand(wrong, strand)]
        for strand in (0, 1)
    ]
    return np.column_stack(parts)


def _by_context(
    around: Integers,
    depths: Floats,
    covered: Integers,
    rows: Integers,
    wrong: Integers,
    shown: Floats,
) -> Floats:
    """Starts from all alleles that could be noise, and drops those that stand out, in rounds."""
    strands, total = np.array([[0], [1]]), shown.sum(axis=1)
    contexts = contexts_on_strand(around[covered], strands).ravel()
    calls = np.bincount(contexts, depths[covered].T.ravel(), 64).reshape(4, 4, 4, 1)
    cells = 4 * contexts_on_strand(around[rows], strands) + on_strand(wrong, strands)
    is_noise = total <= np.maximum(_HIGHEST_SHARE * depths[rows].sum(axis=1), 1)
    for _ in range(_ROUNDS):
        counts = np.bincount(cells.ravel(), (shown.T * is_noise).ravel(), 256).reshape(4, 4, 4, 4)
        coarse = _shrunk(counts.sum(axis=(0, 2)), calls.sum(axis=(0, 2)), USUAL_RATES)
        rates = _shrunk(counts, calls, coarse[:, None]).reshape(64, 4)
        # Against the coarse rate too, since a variant alone in its context would excuse itself.
        limits = np.minimum(rates, 3 * np.broadcast_to(coarse[:, None], (4,) * 4).reshape(64, 4))
        most = _OUTLIER_FOLD * _expected(limits, around[rows], wrong, depths[rows])
        is_noise &= total <= _OUTLIER_MOLECULES + most.sum(axis=1)
        # On each strand too, or damage on one would hide the variants.
        is_noise &= (shown <= _OUTLIER_MOLECULES + most).all(axis=1)
    return rates


def _shrunk(counts: Floats | Integers, calls: Floats | Integers, usual: Floats) -> Floats:
    return (counts + _PRIOR_MOLECULES) / (calls + _PRIOR_MOLECULES / usual)


def _may_be_variant(inside: Floats, depths: Floats) -> Mask:
    """Damage keeps to one strand or to the ends, so both strands' inner bases tell a variant."""
    shares = inside / np.maximum(depths, 1)
    is_common = (inside.sum(axis=1) >= 2) & (
        inside.sum(axis=1) >= _HIGHEST_SHARE * depths.sum(axis=1)
    )
    is_even = (inside >= 1).all(axis=1) & (
        shares.min(axis=1) >= np.maximum(shares.max(axis=1) / 5, _MINOR_SHARE)
    )
    result: Mask = is_common | is_even
    return result


def _damage(
    seen: Substitutions, bases: Integers, calls: Integers, allele: Integers, is_used: Mask
) -> tuple[Floats, Floats]:
    """Each change is held against its complement, and each band against the other changes there."""
    cells = (
        4 * on_strand(bases[seen.row] & 3, seen.strand) + on_strand(seen.base, seen.strand)
    ) * 7 + seen.band
    pairs, pair = np.unique((allele * 112 + cells)[is_used], return_inverse=True)
    molecules = np.bincount(pair, seen.molecules[is_used]).astype(float)
    # Molecules come in clusters at some sites, which the sum of squares allows for.
    counts, squares = (
        np.bincount(pairs % 112, molecules**power, 112).reshape(4, 4, 7) for power in (1, 2)
    )
    calls = calls[:, None]
    inside = _shrunk(counts[..., INSIDE], calls[..., INSIDE], USUAL_RATES)
    inside = np.minimum(inside, inside[::-1, ::-1])[..., None]
    others = ~CAN_BE_DAMAGE & ~np.eye(4, dtype=bool)
    at_ends = _shrunk(counts[others].sum(axis=0), (calls * inside)[others].sum(axis=0), np.ones(7))
    background = inside * np.maximum(at_ends / at_ends[INSIDE], 1)
    chance = calls * background
    spread = np.sqrt(squares + squares[::-1, ::-1] * (np.arange(7) == INSIDE))
    is_clear = counts > np.maximum(_CLEAR_FOLD * chance, chance + _CLEAR_SIGMAS * spread)
    excess = np.where(is_clear & CAN_BE_DAMAGE[..., None], (counts - chance) / calls.clip(1), 0)
    # The ends hold few calls, but have at least the damage of the inside.
    return background, np.maximum(excess, excess[..., INSIDE, None])


def _recurrence(
    around: Integers, wrong: Integers, shown: Floats, depths: Floats
) -> tuple[Floats, float]:
    """Alleles that only one direction shows, against those that both do."""
    shares = shown / np.maximum(depths, 1)
    is_telling = shares.max(axis=1) * depths.min(axis=1) >= _RECURRING_MOLECULES
    is_telling &= shown.max(axis=1) >= _RECURRING_MOLECULES
    is_alone = (shares[:, ::-1] < shares / 20).T
    reverse = np.array([[0], [1]])
    changes = (contexts_on_strand(around, reverse) & ~3) + on_strand(wrong, reverse)
    alone, every = (
        np.bincount(changes.ravel(), (is_telling * x).ravel(), 64)
        for x in (is_alone, is_alone | True)
    )
    # Each of them is judged by the others, and two may be chance.
    # What every change has alike is no series.
    excess = np.maximum(alone - 3 - (every - alone) / 8 - 2 * np.median(alone), 0)
    beyond_chance = max(alone.sum() - _ALONE_BY_CHANCE * is_telling.sum(), 0)
    share = (beyond_chance + _USUAL_ALLELES * USUAL_ONE_SIDED) / (is_telling.sum() + _USUAL_ALLELES)
    return (excess / (every - alone + 10)).reshape(4, 4, 4), float(share)
